"""Which deployments a board and a project get."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any
from uuid import UUID

from prefect import Flow
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.schedules import IntervalSchedule

from ..core.config import Watch
from ..core.errors import Refusal
from ..flows.board import board
from ..flows.lane import lane
from ..flows.merge import merge
from ..flows.report import report
from ..journal.wakeups import FlowName, Job
from ..tasks.services import Services

POOL = "laneherd"
FLOWS: dict[FlowName, Flow[..., Any]] = {"board": board, "lane": lane, "merge": merge, "report": report}


@dataclass(frozen=True)
class Deployment:
    flow: FlowName
    name: str
    tags: tuple[str, ...]
    parameters: tuple[tuple[str, Any], ...]
    every: float | None = None


@dataclass
class Catalog:
    services: Services
    client: PrefectClient
    _applied: dict[tuple[str, str], tuple[Deployment, UUID]] = field(
        init=False, default_factory=dict[tuple[str, str], tuple[Deployment, UUID]]
    )
    _lock: asyncio.Lock = field(init=False, default_factory=asyncio.Lock)

    async def id_for(self, job: Job) -> UUID:
        """Brings all deployments of the job's board and project up to date on the way."""
        async with self._lock:
            ids: dict[FlowName, UUID] = {}
            for wanted in self._wanted(job):
                applied, id = self._applied.get((wanted.flow, wanted.name), (None, None))
                if applied != wanted or id is None:
                    id = await self._apply(wanted)
                    self._applied[wanted.flow, wanted.name] = wanted, id
                ids[wanted.flow] = id
            return ids[job.flow]

    def forget(self) -> None:
        """For when the server may have lost them."""
        self._applied.clear()

    def _wanted(self, job: Job) -> list[Deployment]:
        """The project's, then the board's."""
        with self.services.journal.read() as tx:
            project, boards = tx.projects.get(job.project), tx.boards.all(project=job.project)
        tags = (f"project:{project.name}", *(f"board:{each.name}" for each in boards))
        of_project = (("project", project.id),)
        wanted = [
            Deployment("merge", project.name, tags, of_project),
            Deployment("report", project.name, tags, of_project),
        ]
        if own := next((each for each in boards if each.id == job.board), None):
            name, tags, of_board = f"{project.name}.{own.name}", (tags[0], f"board:{own.name}"), (("board", own.id),)
            wanted += [
                Deployment("board", name, tags, of_board, self._every(job) if own.state == "running" else None),
                Deployment("lane", name, tags, ()),
                Deployment("report", name, tags, of_project + of_board),
            ]
        return wanted

    def _every(self, job: Job) -> float:
        with suppress(Refusal):
            return self.services.checkout(job.project).config().watch.every
        return Watch().every

    async def _apply(self, wanted: Deployment) -> UUID:
        flow = FLOWS[wanted.flow]
        schedules = [IntervalSchedule(interval=timedelta(seconds=wanted.every))] if wanted.every else []
        return await self.client.create_deployment(
            await self.client.create_flow_from_name(flow.name),
            wanted.name,
            description=flow.description,
            entrypoint=f"{flow.fn.__module__}.{flow.fn.__name__}",
            work_pool_name=POOL,
            tags=list(wanted.tags),
            parameters=dict(wanted.parameters),
            parameter_openapi_schema=flow.parameters.model_dump_for_openapi(),
            schedules=[DeploymentScheduleCreate(schedule=schedule) for schedule in schedules],
            pull_steps=[],
        )
