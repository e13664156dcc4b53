"""Which deployments a project, its boards, triggers, sources and digests get."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID
from zlib import crc32

from prefect import Flow
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.filters import (
    DeploymentFilter,
    DeploymentFilterName,
    DeploymentFilterTags,
    FlowFilter,
    FlowFilterName,
)
from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule

from ..core.config.forge_sections import Watch
from ..core.errors import Refusal
from ..engine.services import Services
from ..flows.board import board
from ..flows.checks import checks
from ..flows.digest import digest
from ..flows.lane import lane
from ..flows.merge import merge
from ..flows.pipeline import pipeline
from ..flows.report import report
from ..flows.source import source
from ..flows.watch import watch
from ..journal import hosts
from ..journal.boards import FAILED_FOR, current_boards
from ..journal.db.conditions import between
from ..journal.due import FlowName, Job
from ..journal.events import Subject
from ..journal.records.boards import BoardRecord, ProjectRecord
from ..journal.records.inbox import ChannelRecord
from ..journal.records.runs import TriggerRecord
from ..journal.records.sources import SourceRecord
from ..journal.requests import clear_notices, raise_notice

POOL = "laneherd"
FLOWS: dict[FlowName, Flow[..., Any]] = {
    "board": board,
    "checks": checks,
    "digest": digest,
    "lane": lane,
    "merge": merge,
    "pipeline": pipeline,
    "report": report,
    "source": source,
    "watch": watch,
}
_TRIGGER_TAG, _SOURCE_TAG, _DIGEST_TAG = "laneherd-trigger", "laneherd-source", "laneherd-digest"


@dataclass(frozen=True)
class Deployment:
    flow: FlowName
    name: str
    tags: list[str]
    parameters: dict[str, Any]
    schedule: CronSchedule | IntervalSchedule | None = None
    unfit: str | None = None
    """What the project has asked for as its schedule, and Prefect does not take."""


@dataclass
class Catalog:
    services: Services
    client: PrefectClient
    _applied: dict[tuple[str, str], tuple[Deployment, UUID]] = field(
        init=False, default_factory=dict[tuple[str, str], tuple[Deployment, UUID]]
    )
    _declared: list[Deployment] | None = field(init=False, default=None)
    _schedulers: dict[str, str | None] = field(init=False, default_factory=dict[str, str | None])
    """By project, the host into whose queue its deployments were put."""
    _lock: asyncio.Lock = field(init=False, default_factory=asyncio.Lock)

    async def id_for(self, job: Job) -> UUID:
        """Brings all deployments of the job's board, and those that it shares, up to date on the way."""
        with self.services.journal.read() as tx:
            project, boards = tx.projects.get(job.project), current_boards(tx, (job.project,))
            boards += [board for board in tx.boards.all(id=job.board) if board not in boards]
            run = tx.runs.find(id=job.run)
            trigger = tx.triggers.find(id=run and run.trigger)
            polled = tx.sources.find(project=job.project, name=job.name or "")
            channel = tx.channels.find(project=job.project, name=job.name or "")
        if job.flow == "source" and polled:
            return await self._ensure(_of_source(project, polled))
        if job.flow == "digest" and channel:
            return await self._ensure(_of_digest(project, channel))
        if job.flow == "pipeline":
            own = Deployment("pipeline", project.name, [f"project:{project.name}"], {"project": project.id})
            return await self._ensure(_of_trigger(project, trigger) if trigger else own)
        # The schedules are the scheduling host's to set.
        own = project.host == self.services.journal.here
        wanted = [each for each in self._of_boards(project, boards, job) if own or each.flow == job.flow]
        ids = {each.flow: await self._ensure(each) for each in wanted}
        return ids[job.flow]

    async def deploy_declared(self) -> None:
        """One for each trigger, source and digest, and none for one that has gone."""
        with self.services.journal.read() as tx:
            own, project = hosts.scheduled_here(tx), tx.projects.get
            wanted = [_of_trigger(project(each.project), each) for each in tx.triggers.all(project=own)]
            wanted += [_of_source(project(each.project), each) for each in tx.sources.all(project=own, removed=False)]
            wanted += [_of_digest(project(each.project), each) for each in tx.channels.all(project=own, removed=None)]
            if any(project(id).host != host for id, host in self._schedulers.items()):
                # They are in the wrong queue, or another host is about to change them.
                self.forget()
        if wanted == self._declared:
            return
        ids = [await self._ensure(each) for each in wanted]
        self._tell_of_unfit_schedules(wanted)
        ours = DeploymentFilter(tags=DeploymentFilterTags(any_=[_TRIGGER_TAG, _SOURCE_TAG, _DIGEST_TAG]))
        for deployment in await self.client.read_deployments(deployment_filter=ours):
            # A shared server may also serve another journal.
            is_ours = not self.services.journal.is_shared or deployment.parameters.get("project") in own
            if is_ours and deployment.id not in ids:
                await self.client.delete_deployment(deployment.id)
                self._applied = {key: known for key, known in self._applied.items() if known[1] != deployment.id}
        self._declared = wanted

    async def drop_those_of_old_boards(self) -> None:
        """Of boards that ended a month ago, and that no view shows. A `start` makes them anew."""
        with self.services.journal.read() as tx:
            names: list[str] = []
            for id in hosts.scheduled_here(tx):
                project, current = tx.projects.get(id), {board.id for board in current_boards(tx, (id,))}
                old = tx.boards.values("id name", project=id, ended=between(0, tx.now - FAILED_FOR))
                names += [f"{project.name}.{name}" for board, name in old if board not in current]
        flows = FlowFilter(name=FlowFilterName(any_=[FLOWS[name].name for name in ("board", "lane", "report")]))
        named = DeploymentFilter(name=DeploymentFilterName(any_=names))
        while names and (found := await self.client.read_deployments(flow_filter=flows, deployment_filter=named)):
            for deployment in found:
                await self.client.delete_deployment(deployment.id)
                self._applied = {key: known for key, known in self._applied.items() if known[1] != deployment.id}

    def _tell_of_unfit_schedules(self, wanted: list[Deployment]) -> None:
        with self.services.journal.write() as tx:
            for each in wanted:
                stem, about = f"schedule/{each.flow}/{each.name}", Subject(each.parameters["project"])
                if each.unfit:
                    text = f"the {each.flow} {each.name} does not run by itself: Prefect cannot schedule {each.unfit}"
                    raise_notice(tx, about, f"{stem}/{each.unfit}", "server.refused", text)
                clear_notices(tx, stem, keep=f"{stem}/{each.unfit}")

    def forget(self) -> None:
        """For when the server may have lost them."""
        self._applied.clear()
        self._schedulers.clear()
        self._declared = None

    def _of_boards(self, project: ProjectRecord, boards: list[BoardRecord], job: Job) -> list[Deployment]:
        """The project's, then those of the job's board."""
        tags = [f"project:{project.name}", *(f"board:{each.name}" for each in boards)]
        shared: tuple[FlowName, ...] = ("checks", "merge", "report") if boards else ("report",)
        wanted = [Deployment(flow, project.name, tags, {"project": project.id}) for flow in shared]
        with self.services.journal.read() as tx:
            watched = tx.watches.get(project.id)
        if boards or watched.site or job.flow == "watch":
            pace = _every(watched.every, 0) if watched.every else None
            wanted.append(Deployment("watch", project.name, tags, {"project": project.id}, pace))
        if own := next((each for each in boards if each.id == job.board), None):
            name, tags = f"{project.name}.{own.name}", [tags[0], f"board:{own.name}"]
            schedule = _every(self._watch(project).every, 0) if own.state == "running" else None
            wanted += [
                Deployment("board", name, tags, {"board": own.id}, schedule),
                Deployment("lane", name, tags, {}),
                Deployment("report", name, tags, {"project": project.id, "board": own.id}),
            ]
        return wanted

    def _watch(self, project: ProjectRecord) -> Watch:
        with suppress(Refusal):
            return self.services.checkout(project.id).config().watch
        return Watch()

    async def _ensure(self, wanted: Deployment) -> UUID:
        async with self._lock:
            applied, id = self._applied.get((wanted.flow, wanted.name), (None, None))
            if applied != wanted or id is None:
                id = await self._apply(wanted)
                self._applied[wanted.flow, wanted.name] = wanted, id
            return id

    def _queue_of(self, wanted: Deployment) -> str | None:
        """That of the scheduling host. A lane's flow runs each name their own."""
        with self.services.journal.read() as tx:
            board = tx.boards.find(id=wanted.parameters.get("board"))
            project = tx.projects.find(id=board.project if board else wanted.parameters.get("project"))
        if project is None:
            return None
        self._schedulers.setdefault(project.id, project.host)
        return hosts.public_name(project.host)

    async def _apply(self, wanted: Deployment) -> UUID:
        flow = FLOWS[wanted.flow]
        return await self.client.create_deployment(
            await self.client.create_flow_from_name(flow.name),
            wanted.name,
            description=flow.description,
            entrypoint=f"{flow.fn.__module__}.{flow.fn.__name__}",
            work_pool_name=POOL,
            work_queue_name=self._queue_of(wanted),
            tags=wanted.tags,
            parameters=wanted.parameters,
            parameter_openapi_schema=flow.parameters.model_dump_for_openapi(),
            schedules=[DeploymentScheduleCreate(schedule=wanted.schedule)] if wanted.schedule else [],
            pull_steps=[],
        )


def _of_trigger(project: ProjectRecord, record: TriggerRecord) -> Deployment:
    trigger = record.trigger
    tags = [f"project:{project.name}", f"pipeline:{record.pipeline}", _TRIGGER_TAG]
    parameters = {"project": project.id, "pipeline": record.pipeline, "trigger": record.id}
    deployment = Deployment("pipeline", f"{project.name}.{record.name}", tags, parameters)
    if not trigger.interval:
        return _by_cron(deployment, trigger.cron, trigger.zone)
    try:
        return replace(deployment, schedule=_every(trigger.interval, record.since))
    except OverflowError:
        return replace(deployment, unfit="so long an interval")


def _of_source(project: ProjectRecord, record: SourceRecord) -> Deployment:
    tags = [f"project:{project.name}", f"source:{record.name}", _SOURCE_TAG]
    parameters = {"project": project.id, "source": record.name}
    # Sources of one pace do not all come at once.
    schedule = _every(record.every, crc32(record.id.encode()) % 86400)
    return Deployment("source", f"{project.name}.{record.name}", tags, parameters, schedule)


def _of_digest(project: ProjectRecord, record: ChannelRecord) -> Deployment:
    parameters = {"project": project.id, "channel": record.name}
    tags = [f"project:{project.name}", _DIGEST_TAG]
    return _by_cron(Deployment("digest", f"{project.name}.{record.name}", tags, parameters), record.cron, record.zone)


def _by_cron(deployment: Deployment, cron: str | None, zone: str) -> Deployment:
    if cron is None:
        return deployment
    # As in crontab, either the day or the weekday has to fit, unless one of them begins with a star.
    day_or = not any(field.startswith("*") for field in cron.split()[2::2])
    try:
        return replace(deployment, schedule=CronSchedule(cron=cron, timezone=zone, day_or=day_or))
    except ValueError:
        return replace(deployment, unfit=f'"{cron}"')


def _every(seconds: float, since: float) -> IntervalSchedule:
    """With a fixed anchor, a restart does not begin the interval anew."""
    anchor: Any = datetime.fromtimestamp(since, UTC)
    return IntervalSchedule(interval=timedelta(seconds=seconds), anchor_date=anchor, timezone="UTC")
