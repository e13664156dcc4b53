"""The lane flow."""

from typing import Any

from prefect import flow
from prefect.client.schemas.objects import State

from .run_flow import see_through


@flow(name="lane", persist_result=False)
async def lane(run: str) -> State[Any]:
    """Takes one piece of work through its pipeline. `run` is its id in the journal."""
    return await see_through(run)
