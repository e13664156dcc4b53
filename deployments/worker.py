"""The Prefect worker. It hands what Prefect schedules, or a person does in its UI, to the reconciler."""

import logging
from typing import Any
from uuid import UUID

from anyio.abc import TaskStatus
from prefect.client.schemas.filters import (
    FlowRunFilter,
    FlowRunFilterId,
    FlowRunFilterState,
    FlowRunFilterStateType,
    WorkPoolFilter,
    WorkPoolFilterName,
)
from prefect.client.schemas.objects import FlowRun, StateType
from prefect.states import Cancelled, Crashed
from prefect.workers.base import BaseJobConfiguration, BaseVariables, BaseWorker, BaseWorkerResult

from ..flows.execution import cancel
from ..journal.records import LIVE
from ..journal.wakeups import Job, wake_run
from ..tasks.services import Services
from .catalog import FLOWS, POOL
from .reconciler import CANCELLED_IN_PREFECT, Reconciler


class HandedOver(BaseWorkerResult):
    pass


class Worker(BaseWorker[BaseJobConfiguration, BaseVariables, HandedOver]):
    type = "laneherd"
    job_configuration = BaseJobConfiguration
    _description = "Executes laneherd's flow runs inside its engine."

    def __init__(self, services: Services, reconciler: Reconciler) -> None:
        super().__init__(POOL, name=f"engine on {services.journal.host}")
        self._services = services
        self._reconciler = reconciler

    async def run(
        self, flow_run: FlowRun, configuration: BaseJobConfiguration, task_status: TaskStatus[int] | None = None
    ) -> HandedOver:
        if task_status:
            task_status.started(0)
        job = self._job((await self.client.read_flow(flow_run.flow_id)).name, flow_run)
        if job is None:
            await self.client.set_flow_run_state(flow_run.id, Cancelled(message="laneherd has no such job"), force=True)
        elif job.run:
            with self._services.journal.write() as tx:
                wake_run(tx, job.run)
            self._reconciler.execute(job, flow_run)
        elif not self._reconciler.execute(job, flow_run):
            # So the runs that were missed during downtime collapse into one.
            await self.client.delete_flow_run(flow_run.id)
        return HandedOver(identifier=str(flow_run.id), status_code=0)

    async def close_orphans(self) -> None:
        """Before anything is dispatched: what is running now belonged to an engine that is gone."""
        pool = WorkPoolFilter(name=WorkPoolFilterName(any_=[POOL]))
        active = FlowRunFilter(state=_in(StateType.PENDING, StateType.RUNNING))
        while orphans := await self.client.read_flow_runs(flow_run_filter=active, work_pool_filter=pool):
            for orphan in orphans:
                state: Any = Crashed(name="Interrupted", message="The engine stopped; its journal has the rest.")
                await self.client.set_flow_run_state(orphan.id, state, force=True)

    async def follow_cancellations(self) -> None:
        """Cancel in Prefect changes only a state. The work is ours to end."""
        with self._services.journal.read() as tx:
            live = {UUID(run.flow_run): run.id for run in tx.runs.all(state=LIVE) if run.flow_run}
        if live:
            wanted = FlowRunFilter(
                id=FlowRunFilterId(any_=list(live)), state=_in(StateType.CANCELLING, StateType.CANCELLED)
            )
            for flow_run in await self.client.read_flow_runs(flow_run_filter=wanted):
                await cancel(self._services, live[flow_run.id], CANCELLED_IN_PREFECT)
                await self.client.set_flow_run_state(flow_run.id, Cancelled(message=CANCELLED_IN_PREFECT), force=True)

    def _job(self, flow: str, flow_run: FlowRun) -> Job | None:
        given = flow_run.parameters
        with self._services.journal.read() as tx:
            if flow == "lane":
                run = tx.runs.find(id=given.get("run"), flow_run=str(flow_run.id))
                return run and Job("lane", run.project, run.board, run.id)
            board = tx.boards.find(id=given.get("board"))
            project = tx.projects.find(id=board.project if board else given.get("project"))
        if flow not in FLOWS or project is None or (flow == "board" and board is None):
            return None
        return Job(flow, project.id, board.id if board else None)


def _in(*types: StateType) -> FlowRunFilterState:
    return FlowRunFilterState(type=FlowRunFilterStateType(any_=list(types)))


def is_worth_logging(record: logging.LogRecord) -> bool:
    """Prefect logs an error when a flow run suspends."""
    return not record.getMessage().startswith(("Finished in state Suspended", "Finished in state Paused"))
