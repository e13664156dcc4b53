"""The digest flow."""

from prefect import flow, get_run_logger

from ..engine.inbox.digests import send_digest
from . import engine_context


@flow(name="digest", persist_result=False)
async def digest(project: str, channel: str) -> None:
    """Summarises for the owner what has happened since this channel's last digest."""
    get_run_logger().info("%s", send_digest(engine_context.services.get(), project, channel))
