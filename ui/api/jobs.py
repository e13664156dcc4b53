"""The API's routes for long jobs."""

from typing import Annotated

from fastapi import APIRouter, Body, Depends

from ...core.times import timestamp
from ...engine.agents.jobs import NewJob, find_jobs, job_output, show_jobs, start_job, stop_job
from ...engine.services import Services
from ...journal.events import about_run
from ...journal.long_jobs import is_awaited
from ...journal.records.agents import LongJobRecord
from .access import Calling, Engine, Json, Project, ProjectIds, Sent

router = APIRouter(prefix="/jobs")


async def _jobs(
    projects: ProjectIds, caller: Calling, services: Engine, job: Sent[str | None] = None
) -> list[LongJobRecord]:
    with services.journal.read() as tx:
        return find_jobs(tx, caller, projects, job)


async def _job(job: Sent[str], projects: ProjectIds, caller: Calling, services: Engine) -> LongJobRecord:
    return (await _jobs(projects, caller, services, job))[0]


Jobs = Annotated[list[LongJobRecord], Depends(_jobs)]
Job = Annotated[LongJobRecord, Depends(_job)]


@router.post("/start")
async def start(asked: NewJob, project: Project, caller: Calling, services: Engine) -> Json:
    return _shown(services, await start_job(services, caller, project.id, asked))


@router.post("/status")
async def status(jobs: Jobs, caller: Calling, services: Engine, agent: Sent[str | None] = None) -> list[Json]:
    """`agent` says which of its run's agents the caller is."""
    return [_shown(services, job) for job in show_jobs(services, caller, agent, jobs)]


@router.post("/stop")
async def stop(found: Job, caller: Calling, services: Engine, agent: Sent[str | None] = None) -> Json:
    await stop_job(services, caller, found)
    return _shown(services, *show_jobs(services, caller, agent, [found]))


@router.post("/logs")
async def logs(found: Job, services: Engine, lines: Annotated[int, Body(ge=0)] = 0) -> Json:
    return _shown(services, found) | {"output": job_output(services, found, lines)}


def _shown(services: Services, job: LongJobRecord) -> Json:
    progress = job.progress and {"done": job.progress[0], "total": job.progress[1], "moved": timestamp(job.moved)}
    with services.journal.read() as tx:
        return {
            "id": str(job.id),
            **job.model_dump(include={"name", "state", "exit_code", "stalled", "command", "run", "by"}),
            "progress": progress,
            "awaited": is_awaited(tx, job),
            "directory": job.cwd,
            "project": tx.projects.get(job.project).name,
            "lane": job.run and about_run(tx, tx.runs.get(job.run)).lane,
            "started": timestamp(job.started),
            "ended": timestamp(job.ended) if job.ended else None,
        }
