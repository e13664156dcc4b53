"""The pipeline flow."""

from typing import Any

from prefect import flow
from prefect.client.schemas.objects import State

from .run_flow import see_through


@flow(name="pipeline", persist_result=False)
async def pipeline(
    project: str, pipeline: str = "", inputs: dict[str, Any] | None = None, trigger: str = "", run: str = ""
) -> State[Any]:
    """Runs a pipeline outside any board. To start one from here, give its name and its inputs."""
    # The worker has made a run of the other parameters.
    return await see_through(run)
