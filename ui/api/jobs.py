"""The API's routes for long jobs."""

from pathlib import Path
from typing import Annotated, Self

from fastapi import APIRouter
from pydantic import BaseModel, Field

from ...core.agents.job_output import as_shown
from ...core.documents.fields import Duration, at_least
from ...core.documents.model_errors import suggestion
from ...core.errors import Refusal
from ...core.inbox.callers import Caller
from ...core.text import one_line, slug, unused
from ...core.times import timestamp
from ...engine.agents.job_environment import job_environment
from ...engine.agents.job_process import JobProcess
from ...engine.agents.jobs import drop_unrecorded, look_at, start_job
from ...engine.arrival import Arrival
from ...engine.projects.registry import registered
from ...engine.services import Services
from ...journal.db.transaction import Transaction
from ...journal.events import about_run
from ...journal.hosts import require_here
from ...journal.long_jobs import is_awaited
from ...journal.records.agents import LongJobRecord
from .access import Calling, Engine
from .agent_access import projects_for

MAX_COMMAND = 100_000
_ENDED_SHOWN = 20

router = APIRouter()


class JobBody(Arrival):
    command: list[str] = Field(min_length=1)
    name: str | None = Field(default=None, pattern=r"^[a-z][a-z0-9_-]{0,39}$")
    stall_after: Annotated[Duration, at_least("1s")] = 3600
    detach: bool = False


class Query(BaseModel):
    directory: Path
    job: str | None = None
    agent: str | None = None
    """Which of its run's agents the caller is."""


class LogQuery(Query):
    lines: int = Field(default=0, ge=0)


class ProgressView(BaseModel):
    done: int
    total: int
    moved: str


class JobView(BaseModel):
    id: str
    name: str
    state: str
    exit_code: int | None
    progress: ProgressView | None
    stalled: bool
    awaited: bool
    command: tuple[str, ...]
    directory: str
    project: str
    lane: str | None
    run: str | None
    by: str
    started: str
    ended: str | None

    @classmethod
    def of(cls, tx: Transaction, job: LongJobRecord) -> Self:
        progress = job.progress and ProgressView(
            done=job.progress[0], total=job.progress[1], moved=timestamp(job.moved)
        )
        return cls(
            **job.model_dump(include={"name", "state", "exit_code", "stalled", "command", "run", "by"}),
            id=str(job.id),
            progress=progress,
            awaited=is_awaited(tx, job),
            directory=job.cwd,
            project=tx.projects.get(job.project).name,
            lane=job.run and about_run(tx, tx.runs.get(job.run)).lane,
            started=timestamp(job.started),
            ended=timestamp(job.ended) if job.ended else None,
        )


class LogView(JobView):
    output: str = ""


@router.post("/jobs/start")
async def start(asked: JobBody, caller: Calling, services: Engine) -> JobView:
    if sum(len(word) + 1 for word in asked.command) > MAX_COMMAND:
        raise Refusal(f"the command is longer than the limit of {MAX_COMMAND:,} characters", "put it in a script")
    run = caller.name if caller.kind == "lane" else None
    # A lane's environment is its own, and never becomes the project's.
    [project] = (
        await projects_for(services, caller, asked.directory) if run else [(await registered(services, asked)).id]
    )
    await drop_unrecorded(services, project)
    env = job_environment(services, project, run, asked.env, asked.command, asked.directory)
    with services.journal.read() as tx:
        taken = {job.name for job in tx.long_jobs.all(project=project, run=run, state="running")}
        if asked.name in taken:
            raise Refusal(f"a job named {asked.name} is running", f"laneherd job status {asked.name}")
        wanted = LongJobRecord(
            project=project, name=asked.name or unused(_usual_name(asked.command[0]), taken), run=run,
            step=None if asked.detach else _step_of(tx, caller, asked.env.get("LANEHERD_AGENT")),
            by=tx.runs.get(run).name if run else str(caller), command=tuple(asked.command), cwd=str(asked.directory),
            moved=tx.now, stall_after=asked.stall_after, host=tx.here, started=tx.now,
        )  # fmt: skip
    job = start_job(services, wanted, env)
    with services.journal.read() as tx:
        return JobView.of(tx, job)


@router.post("/jobs/status")
async def status(asked: Query, caller: Calling, services: Engine) -> list[JobView]:
    jobs = await _visible(services, caller, asked.directory)
    latest = {job.id for job in sorted(jobs, key=lambda job: -(job.ended or 0))[:_ENDED_SHOWN]}
    shown = [job for job in jobs if job.ended is None or job.id in latest]
    return _seen(services, caller, asked, shown if asked.job is None else [_named(jobs, asked.job)])


@router.post("/jobs/stop")
async def stop(asked: Query, caller: Calling, services: Engine) -> JobView:
    job = _named(await _visible(services, caller, asked.directory), asked.job or "")
    if job.ended is None:
        require_here(job.host, services.journal.here, f"the job {job.name}")
        await JobProcess(services.home, job).stop_for("its lane" if caller.kind == "lane" else f"the {caller}")
    return _seen(services, caller, asked, [job])[0]


@router.post("/jobs/logs")
async def logs(asked: LogQuery, caller: Calling, services: Engine) -> LogView:
    job = _named(await _visible(services, caller, asked.directory), asked.job or "")
    require_here(job.host, services.journal.here, f"the job {job.name}")
    lines = JobProcess(services.home, job).stdout().removesuffix("\n").split("\n")
    with services.journal.read() as tx:
        return LogView.of(tx, job).model_copy(update={"output": as_shown("\n".join(lines[-asked.lines :]) + "\n")})


async def _visible(services: Services, caller: Caller, directory: Path) -> list[LongJobRecord]:
    projects = await projects_for(services, caller, directory)
    with services.journal.read() as tx:
        jobs = tx.long_jobs.all(project=projects)
        if caller.kind != "lane":
            return jobs
        # A spawned agent has a new run for each message, and keeps its jobs.
        own = tx.runs.get(caller.name).lineage
        return [job for job in jobs if job.run and tx.runs.get(job.run).lineage == own]


def _named(jobs: list[LongJobRecord], wanted: str) -> LongJobRecord:
    """A name means the job that runs under it, else the latest that did."""
    found = [job for job in jobs if wanted in (str(job.id), job.name)]
    running = [job for job in found if job.ended is None]
    if not found:
        hint = suggestion(wanted, {job.name for job in jobs}) if jobs else ""
        raise Refusal(f'there is no job "{one_line(wanted, 60)}"{hint}', "laneherd job status")
    if len(running) > 1:
        ids = ", ".join(str(job.id) for job in running)
        raise Refusal(f"several running jobs are named {wanted}", f"give its id, one of: {ids}")
    return (running or found)[-1]


def _seen(services: Services, caller: Caller, asked: Query, jobs: list[LongJobRecord]) -> list[JobView]:
    """An agent that is shown the end of its own job gets no prompt about it."""
    for job in jobs:
        look_at(services, job)
    with services.journal.write() as tx:
        step, ids = _step_of(tx, caller, asked.agent), tuple(job.id for job in jobs)
        for job in tx.long_jobs.all(id=ids, run=caller.name, step=step) if step else []:
            tx.long_jobs.update(job.id, delivered=job.ended is not None)
        return [JobView.of(tx, job) for job in tx.long_jobs.all(id=ids)]


def _step_of(tx: Transaction, caller: Caller, agent: str | None) -> str | None:
    """None for a command of the run, which has no turn to wait after."""
    found = tx.agents.find(run=caller.name, name=agent, closed=None) if caller.kind == "lane" and agent else None
    return found and found.step


def _usual_name(program: str) -> str:
    """It begins with a letter, so that it is no id."""
    return slug(Path(program).name, 30).lstrip("0123456789-") or "job"
