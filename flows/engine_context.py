"""How a flow finds the engine that it runs in. Prefect passes it only its parameters."""

from contextvars import ContextVar

from ..engine.services import Services

services: ContextVar[Services] = ContextVar("services")
