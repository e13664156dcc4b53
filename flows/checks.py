"""The checks flow."""

from prefect import flow, get_run_logger

from ..engine.forge.probes import probe_all
from . import engine_context


@flow(name="checks", persist_result=False)
async def checks(project: str) -> None:
    """Probes previews until they answer and runs smoke tests, for as long as any is pending."""
    async for outcome in probe_all(engine_context.services.get(), project):
        get_run_logger().info("%s", outcome)
