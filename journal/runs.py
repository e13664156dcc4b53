"""The life of a run, and of the work that it carries."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar, cast
from uuid import uuid4

from ..core.outcomes import Waiting
from ..core.text import one_line
from . import leases
from .events import about_run, emit
from .records import LIVE, Activity, MemoRecord, RunRecord, WorkRecord
from .requests import withdraw
from .transaction import Transaction
from .wakeups import offer_seat, wake_boards, wake_run

T = TypeVar("T")
Ending = Literal["completed", "failed", "abandoned", "cancelled"]


def start_work(tx: Transaction, work: WorkRecord, pipeline: str, definition: dict[str, Any]) -> RunRecord:
    board = tx.boards.get(work.board)
    title = work.definition.title
    run = RunRecord(
        id=uuid4().hex[:12],
        project=board.project,
        board=board.id,
        work=work.id,
        name=f"{work.definition.lane}: {title}" if work.lane else title,
        pipeline=pipeline,
        definition=definition,
        activity="working" if work.lane else "waiting",
        started=tx.now,
    )
    tx.runs.add(run)
    tx.works.update(work.id, state="started", reason="", ready=False, run=run.id)
    if work.lane:
        emit(tx, about_run(tx, run), "lane.started", title)
    return run


def remember(tx: Transaction, run: str, key: str, find_out: Callable[[], T]) -> T:
    """What was found out under this key the first time. It has to be JSON."""
    memo = tx.memos.find(run=run, key=key) or tx.memos.add(MemoRecord(run=run, key=key, value=find_out()))
    return cast(T, memo.value)


def at_work(tx: Transaction, project: str) -> set[str]:
    """The runs that count against `lanes.max`."""
    blocked = {request.run for request in tx.requests.all(project=project, state="open")}
    return {run.id for run in tx.runs.all(project=project, state="running", activity="working")} - blocked


def set_activity(tx: Transaction, id: str, activity: Activity, reason: str) -> None:
    before = tx.runs.get(id)
    tx.runs.update(id, activity=activity, reason=reason)
    if before.activity == "working" != activity:
        offer_seat(tx, before.project)


def rest(tx: Transaction, id: str, waiting: Waiting) -> bool:
    """Put the run to sleep, unless it was woken on the way there."""
    run = tx.runs.get(id)
    if run.woken:
        return False
    state = "parked" if waiting.parked else "waiting"
    tx.runs.update(id, state=state, reason=waiting.reason, wake_at=waiting.until)
    offer_seat(tx, run.project)
    return True


def mark_merged(tx: Transaction, id: int, commit: str, how: str) -> None:
    """Once, however many notice it."""
    work = tx.works.get(id)
    if work.state == "merged":
        return
    tx.works.update(id, state="merged", merged_as=commit, reason=f"merged as {commit[:8]}")
    run = tx.runs.get(work.run)
    emit(tx, about_run(tx, run), "pr.merged", f"{work.definition.title} {how} as {commit[:8]}")
    for entry in tx.merges.all(work=id, state=("queued", "held")):
        tx.merges.update(entry.id, state="merged")
    withdraw(tx, "the work is merged", work=id, topic=("publish", "merge", "checkout", "step"))
    wake_run(tx, run.id)
    wake_boards(tx, run.project)


def end_run(tx: Transaction, id: str, ending: Ending, reason: str) -> None:
    """Whoever still executes the run is fenced off, and nothing of it stays in the inbox or the queue."""
    if tx.runs.get(id).state not in LIVE:
        return
    state = "cancelled" if ending == "abandoned" else ending
    run = tx.runs.update(id, state=state, reason=reason, woken=True, wake_at=None, ended=tx.now)
    withdraw(tx, f"the run ended: {one_line(reason, 100)}", run=id)
    for entry in tx.merges.all(run=id, state=("queued", "held")):
        tx.merges.update(entry.id, state="withdrawn")
    leases.release(tx, id)
    tx.callers.delete(name=id)
    if run.work:
        _end_work(tx, run, ending)
    wake_boards(tx, run.project)


def _end_work(tx: Transaction, run: RunRecord, ending: Ending) -> None:
    work = tx.works.get(run.work)
    about, title = about_run(tx, run), work.definition.title
    if work.state == "removed":
        return
    if work.state == "merged":
        if ending != "completed":
            emit(tx, about, "lane.failed", f"{title} is merged, but its run ended early: {run.reason}", wakes=True)
        elif work.lane:
            emit(tx, about, "lane.done", f"{title} is done")
        return
    reason = "its pipeline ended without a merge" if ending == "completed" else run.reason
    tx.works.update(work.id, state="failed" if ending == "failed" else "abandoned", reason=reason)
    kept = f"\nIts work is kept on the branch {work.branch}." if work.branch and work.lane else ""
    emit(tx, about, "lane.failed", f"{title} is not merged: {reason}{kept}", wakes=ending == "failed")
