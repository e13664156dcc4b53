"""The watch flow."""

from prefect import flow, get_run_logger

from . import engine_context
from .watching import poll


@flow(name="watch", persist_result=False)
async def watch(project: str) -> None:
    """Reads the project's forge once for all lanes, and turns the differences into events."""
    get_run_logger().info("%s", await poll(engine_context.services.get(), project))
