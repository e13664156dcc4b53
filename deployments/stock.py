"""The entrypoints in an exported prefect.yaml. A stock worker runs each flow run in a new process."""

import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from prefect import flow, get_run_logger
from prefect.client.schemas.objects import FlowRun, State
from prefect.runtime import flow_run as this_flow_run
from prefect.states import Failed

from ..adapters.system.home import Home
from ..core.errors import Refusal
from ..engine.hosts import stock_runs
from ..engine.hosts.stock_runs import StockServices
from ..engine.runs.frame import Outcome
from ..flows.run_flow import as_task, final_state
from ..flows.uneventful import STOCK_POLL, Poll
from ..journal.records.runs import RunRecord
from .secret_blocks import stored_secret


@flow(name=STOCK_POLL, flow_run_name="source: {source}", persist_result=False)
async def source(project: str, root: str, source: str) -> State[Any]:
    """Reads one source, and turns the differences into events. `root` is the project's checkout on the worker."""
    try:
        # Polls may overlap, and keep nothing.
        with TemporaryDirectory() as scratch:
            services = StockServices(Home(Path(scratch)), os.environ, project, root, stored_secret)
            look = Poll(services.journal, project)
            is_well, told = await stock_runs.poll(services, source)
    except Refusal as refusal:
        return _refused(refusal)
    return look.ending(told) if is_well else Failed(message=told)


async def _end_cancelled(flow: object, flow_run: FlowRun, state: object) -> None:
    """Prefect has ended the flow's body. The run's programs are ours to stop, and its `finally` to run."""

    async def directly(label: str, body: Callable[[], Awaitable[Outcome]]) -> Outcome:
        return await body()

    services = _services(flow_run.parameters["project"], flow_run.parameters["root"])
    if held := stock_runs.call_off(services, str(flow_run.id), "cancelled in Prefect"):
        await stock_runs.carry(services, *held, directly, lambda _: False)


@flow(name="stock-pipeline", flow_run_name="{pipeline}", persist_result=False, on_cancellation=[_end_cancelled])
async def pipeline(project: str, root: str, pipeline: str, inputs: dict[str, Any] | None = None) -> State[Any]:
    """Runs a pipeline that has no lane steps. `root` is the project's checkout on the worker."""

    def resting(run: RunRecord) -> bool:
        """A suspended flow run would need someone to resume it, and might come back on another machine."""
        get_run_logger().info("%s", run.reason)
        return run.host == services.journal.here

    try:
        services = _services(project, root)
        id, lease = stock_runs.begin(services, str(this_flow_run.get_id()), pipeline, inputs or {})
    except Refusal as refusal:
        return _refused(refusal)
    get_run_logger().info("laneherd runs %s", id)
    left = await stock_runs.carry(services, id, lease, as_task, resting)
    if left is None or left.ended is None:
        # To return would give the flow run a final state under the process that has it now.
        os._exit(0)
    return final_state(left)


def _services(project: str, root: str) -> StockServices:
    """Its home lies inside that of an engine on the same machine, which then takes none of its files for its own."""
    return StockServices(Home(Home.current().directory("stock")), os.environ, project, root, stored_secret)


def _refused(refusal: Refusal) -> State[Any]:
    return Failed(message=f"{refusal.cause}\nNext: {refusal.next}")
