"""The watch flow."""

from typing import Any

from prefect import flow, get_run_logger
from prefect.client.schemas.objects import State

from ..engine.forge.watcher import poll
from . import engine_context
from .uneventful import Poll


@flow(name="watch", persist_result=False)
async def watch(project: str) -> State[Any] | None:
    """Reads the project's forge once for all lanes, and turns the differences into events."""
    services = engine_context.services.get()
    look = Poll(services.journal, project)
    get_run_logger().info("%s", await poll(services, project))
    with services.journal.read() as tx:
        is_down = tx.watches.get(project).down_since
    return None if is_down else look.ending()
