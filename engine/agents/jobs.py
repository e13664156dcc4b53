"""Starting long jobs, and following them to their end."""

import shutil

from sqlalchemy import or_

from ...adapters.process.children import Child, ChildState, Exited, Running
from ...core.errors import Refusal
from ...journal import long_jobs
from ...journal.db import schema
from ...journal.records.agents import LongJobRecord
from ..services import Services
from ..steps.programs import Environment
from .health import KEEP_LOGS
from .job_process import JobProcess, jobs_of

MAX_RUNNING = 32


def start_job(services: Services, job: LongJobRecord, env: Environment) -> LongJobRecord:
    """It never awaits, so that `drop_unrecorded` cannot come between the process and its row."""
    with services.journal.read() as tx:
        if len(tx.long_jobs.all(project=job.project, state="running")) >= MAX_RUNNING:
            raise Refusal(f"{MAX_RUNNING} jobs are running in this project, which is the limit", "laneherd job status")
    process = JobProcess(services.home, job)
    process.prepare(env)
    with services.journal.write() as tx:
        job = long_jobs.add(tx, job, str(process.directory))
    process.release()
    return job


async def drop_unrecorded(services: Services, project: str) -> None:
    """Processes whose engine died before it wrote their row. They have run nothing."""
    with services.journal.read() as tx:
        recorded = {JobProcess(services.home, job).directory for job in tx.long_jobs.all(project=project)}
    for directory in set(jobs_of(services.home, project).glob("*")) - recorded:
        await Child(directory).stop()
        shutil.rmtree(directory, ignore_errors=True)


async def check_jobs(services: Services) -> None:
    columns = schema.long_jobs.c
    with services.journal.read() as tx:
        jobs = tx.long_jobs.all(or_(columns.state == "running", columns.ended < tx.now - KEEP_LOGS), host=tx.here)
    faults: list[Exception] = []
    for job in jobs:
        try:
            (look_at if job.ended is None else _forget)(services, job)
        except Exception as fault:
            faults.append(fault)
    if faults:
        raise ExceptionGroup("some jobs could not be looked at", faults)


def look_at(services: Services, job: LongJobRecord) -> None:
    """Bring its row up to date."""
    if job.ended is not None or job.host != services.journal.here:
        return
    process = JobProcess(services.home, job)
    # Before the output, so that none is missed of a job that has ended.
    state = process.state()
    progress, offset = process.progress()
    if running := isinstance(state, Running):
        process.release()
    unchanged = (progress, offset) == (job.progress, job.offset)
    awake = services.journal.clock() - services.slumber.since(job.moved)
    if running and unchanged and not long_jobs.has_just_stalled(job, awake):
        return
    with services.journal.write() as tx:
        if tx.long_jobs.get(job.id).ended is not None:
            return
        job = tx.long_jobs.update(job.id, offset=offset)
        if progress and progress != job.progress:
            job = long_jobs.move(tx, job, progress)
        if not running:
            code = state.code if isinstance(state, Exited) else None
            output = JobProcess(services.home, job).end_of_output()
            long_jobs.end(tx, job, _ending(process, state), code, process.stopper, output)
        elif long_jobs.has_just_stalled(job, awake):
            long_jobs.stall(tx, job)


def _ending(process: Child, state: ChildState) -> long_jobs.Ending:
    # A program that tidies up on TERM may well exit with 0.
    if process.dismissed:
        return "stopped"
    if isinstance(state, Exited):
        return "failed" if state.code else "succeeded"
    return "lost"


def _forget(services: Services, job: LongJobRecord) -> None:
    with services.journal.read() as tx:
        if long_jobs.is_awaited(tx, job):
            return
    shutil.rmtree(JobProcess(services.home, job).directory, ignore_errors=True)
    with services.journal.write() as tx:
        tx.long_jobs.delete(id=job.id)
