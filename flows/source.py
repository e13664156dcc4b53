"""The source flow."""

from typing import Any

from prefect import flow, get_run_logger
from prefect.client.schemas.objects import State
from prefect.states import Failed

from ..engine.sources.poll import poll_source
from . import engine_context
from .uneventful import Poll


@flow(name="source", persist_result=False)
async def source(project: str, source: str) -> State[Any]:
    """Reads one source, and turns the differences into events."""
    services = engine_context.services.get()
    look = Poll(services.journal, project)
    is_well, told = await poll_source(services, project, source)
    if not is_well:
        return Failed(message=told)
    get_run_logger().info("%s", told)
    return look.ending()
