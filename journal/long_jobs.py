"""The life of a long job's row, and what is reported of it."""

import shlex
from typing import Any, Literal

from ..core.agents.job_output import Progress
from ..core.reasons import Reason
from ..core.text import one_line, quoted
from ..core.times import clock_time
from .db.transaction import Transaction
from .due import wake_run
from .events import Subject, about_run, emit
from .records.agents import LongJobRecord
from .records.runs import ChildRecord
from .requests import clear_notices, raise_notice

Ending = Literal["succeeded", "failed", "stopped", "lost"]
_REPORTED_CHARACTERS = 1000


def add(tx: Transaction, job: LongJobRecord, directory: str) -> LongJobRecord:
    job = tx.long_jobs.add(job)
    if job.run and job.step:
        # So whatever ends the step stops the job, like any other child of it.
        tx.children.add(ChildRecord(run=job.run, key=f"{job.step}#job/{job.id}", host=tx.here, directory=directory))
    text = f"{called(job)} is started by {job.by}: {one_line(shlex.join(job.command))}"
    emit(tx, _about(tx, job), "job.started", text, data=_data(job))
    return job


def move(tx: Transaction, job: LongJobRecord, progress: Progress) -> LongJobRecord:
    clear_notices(tx, _notices(job))
    job = tx.long_jobs.update(job.id, progress=progress, moved=tx.now, stalled=False)
    # Waking the run only to renew its reason would cost a flow run for every move.
    if job.run and (run := tx.runs.find(id=job.run, state="waiting")):
        tx.runs.update(run.id, reason=run.reason.replacing(called(job), id=job.id))
    return job


def has_just_stalled(job: LongJobRecord, now: float) -> bool:
    return job.progress is not None and not job.stalled and now >= job.moved + job.stall_after


def stall(tx: Transaction, job: LongJobRecord) -> None:
    tx.long_jobs.update(job.id, stalled=True)
    text = (
        f"{called(job)} has not moved since {clock_time(job.moved)}, and still runs\n"
        f"See laneherd job logs {job.id}, or end it: laneherd job stop {job.id}"
    )
    raise_notice(tx, _about(tx, job), f"{_notices(job)}/{job.moved}", "job.stalled", text, _data(job))


def end(tx: Transaction, job: LongJobRecord, state: Ending, code: int | None, stopper: str, output: str) -> None:
    clear_notices(tx, _notices(job))
    job = tx.long_jobs.update(job.id, state=state, exit_code=code, stalled=False, ended=tx.now)
    text = outcome(job, stopper)
    if state != "stopped" and output.strip():
        text += f". The end of its output, quoted:\n{quoted(output, _REPORTED_CHARACTERS)}"
    awaited = is_awaited(tx, job)
    emit(tx, _about(tx, job), f"job.{state}", text, wakes=not awaited and state != "stopped", data=_data(job))
    if awaited:
        wake_run(tx, str(job.run))


def is_awaited(tx: Transaction, job: LongJobRecord) -> bool:
    return bool(job.step and not job.delivered and tx.agents.find(run=job.run, step=job.step))


def called(job: LongJobRecord) -> Reason:
    """With its progress."""
    return Reason.of("job", id=job.id, name=job.name, progress=job.progress and list(job.progress))


def outcome(job: LongJobRecord, stopper: str) -> str:
    how = {
        "running": "still runs",
        "succeeded": "has succeeded",
        "failed": f"has failed with exit code {job.exit_code}",
        "stopped": f"was stopped by {stopper}",
        "lost": "was cut off, as by a reboot, and is not run again",
    }
    return f"{called(job)} {how[job.state]}"


def _about(tx: Transaction, job: LongJobRecord) -> Subject:
    return about_run(tx, tx.runs.get(job.run)) if job.run else Subject(job.project)


def _data(job: LongJobRecord) -> dict[str, Any]:
    return {"job": str(job.id), "name": job.name, "exit_code": job.exit_code}


def _notices(job: LongJobRecord) -> str:
    return f"job/{job.id}"
