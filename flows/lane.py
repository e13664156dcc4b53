"""The lane flow: one piece of work through its pipeline."""

from collections.abc import Awaitable, Callable
from typing import Any, cast
from uuid import uuid4

from prefect import flow, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.flow_runs import asuspend_flow_run
from prefect.states import Cancelled, Completed
from prefect.states import Failed as FailedState

from ..core.outcomes import Waiting
from ..core.text import one_line
from ..journal.leases import Fenced
from . import engine_context
from .execution import execute
from .leaf import Outcome


@flow(name="lane", persist_result=False)
async def lane(run: str) -> State[Any]:
    """Takes one piece of work through its pipeline. `run` is its id in the journal."""
    left = await execute(engine_context.services.get(), run, _as_task)
    if left.ended is None:
        get_run_logger().info(left.reason)
        # Prefect answers a key that it has seen without suspending.
        await asuspend_flow_run(key=uuid4().hex)
    ending = {"completed": Completed, "failed": FailedState}.get(left.state, Cancelled)
    return ending(message=one_line(left.reason, 500))


async def _as_task(label: str, body: Callable[[], Awaitable[Outcome]]) -> Outcome:
    """The outcome goes around Prefect, which would take a wait for a failure and keep a copy of every result."""
    outcomes: list[Outcome] = []

    @task(name=label, task_run_name=label, cache_policy=NO_CACHE, persist_result=False)
    async def step() -> State[Any]:
        try:
            outcomes.append(outcome := await body())
        except Fenced:
            return Cancelled(message="the run was ended from outside")
        if isinstance(outcome, Waiting):
            return Completed(name="Waiting", message=outcome.reason)
        if isinstance(outcome, Exception):
            get_run_logger().warning("%s", outcome)
            return FailedState(message=one_line(str(outcome), 500))
        return Completed()

    state = await cast(Awaitable[State[Any]], step(return_state=True))
    if outcomes:
        return outcomes[0]
    raise Fenced(label) if state.is_cancelled() else RuntimeError(f"{label} did not end: {state.message}")
