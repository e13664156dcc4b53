"""The source flow."""

from typing import Any

from prefect import flow, get_run_logger
from prefect.client.schemas.objects import State
from prefect.states import Failed

from . import engine_context
from .polling import poll_source


@flow(name="source", persist_result=False)
async def source(project: str, source: str) -> State[Any] | None:
    """Reads one source, and turns the differences into events."""
    is_well, told = await poll_source(engine_context.services.get(), project, source)
    if not is_well:
        return Failed(message=told)
    get_run_logger().info("%s", told)
    return None
