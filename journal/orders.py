"""What people tell a run. Each order is a change to its row, which the run heeds at its next look."""

from ..core.documents.model_errors import suggestion
from ..core.errors import Refusal
from ..core.inbox.callers import Decision
from ..core.pipelines.pipeline import Definition
from ..core.pipelines.reload import frozen_change
from ..core.reasons import Reason
from . import limits, works
from .db.conditions import ends_with
from .db.transaction import Transaction
from .due import RESUMING, wake_boards, wake_parked
from .events import about_run, emit
from .holds import look_again
from .merges import leave_queue
from .records.boards import BoardRecord, WorkRecord
from .records.runs import LIVE, MemoRecord, RunRecord
from .requests import record_decision, withdraw
from .runs import definition_of, note
from .skipping import needed_by_name

STOPPED = "stopped"
"""The memo of a try whose failure asks only because it would have ended a lane's run."""
PAST_THE_RESERVE = "past the reserve"
"""The memo of a step that a person wants to run now."""


def pause(tx: Transaction, run: RunRecord, now: bool = False) -> None:
    _require_live(run)
    if run.cancels:
        raise Refusal(f"{_called(run)} is being cancelled", f"laneherd runs {run.id}")
    _order(tx, run, paused=True, hurried=now or (run.paused and run.hurried))
    look_again(tx, run.project, only_enqueued=True)


def resume(tx: Transaction, run: RunRecord) -> None:
    """Also runs now what is parked on its provider, or on a reserve."""
    _require_live(run)
    for agent in tx.agents.all(run=run.id):
        for choice in (agent.choice.first, agent.choice) if agent.choice else ():
            limits.try_now(tx, run, (choice.name, *choice.profile.fallback))
        if agent.step and run.state == "parked":
            note(tx, run.id, f"{agent.step}#{PAST_THE_RESERVE}", True)
    _order(tx, run, paused=False, hurried=run.hurried and bool(run.cancels))
    wake_parked(tx, run.project)
    wake_boards(tx, run.project)


def cancel(tx: Transaction, run: RunRecord, reason: str, now: bool = False) -> None:
    """A failed run is given up, which lets its worktrees go."""
    if run.state == "failed" and not run.work:
        _require_unarchived(run)
        tx.runs.update(run.id, state="cancelled", reason=f"{reason}, after {run.reason}", untidy=True)
        return
    _require_live(run)
    leave_queue(tx, run.id)
    _order(tx, run, cancels=run.cancels + 1, paused=False, hurried=now)
    tx.memos.add(MemoRecord(run=run.id, key=f"cancel/{run.cancels + 1}", value=reason))


def cancel_proof(tx: Transaction, board: BoardRecord, reason: str) -> None:
    """The run that proves its base branch, if that has not ended."""
    if board.proof and (run := tx.runs.find(id=board.proof, state=LIVE, archived=False, cancels=0)):
        cancel(tx, run, reason, now=True)
        withdraw(tx, reason, run=run.id)


def give_up_work(tx: Transaction, work: WorkRecord, reason: str) -> None:
    """For a cause outside laneherd, which finds its run under way or over."""
    if (run := tx.runs.get(work.run)).ended is None:
        cancel(tx, run, reason, now=True)
    else:
        works.abandon(tx, work, reason)


def skip(tx: Transaction, run: RunRecord, name: str) -> None:
    """Whatever has not finished of every step with this id, name or `uses`. A failed run goes on without it."""
    known = {label for step in definition_of(tx, run.id).steps() for label in step.labels}
    if name not in known:
        raise Refusal(f'{_called(run)} has no step "{name}"{suggestion(name, known)}', f"laneherd runs {run.id}")
    if run.state != "failed":
        _require_live(run)
    if needed := needed_by_name(tx, run, name):
        raise Refusal(
            f'the work of {_called(run)} cannot be merged without {needed}, so "{name}" is not skipped',
            f"laneherd inbox; or to leave the work unmerged: laneherd cancel {run.id}",
        )
    if run.state == "failed":
        run = retry(tx, run)
    _order(tx, run, skips=tuple(dict.fromkeys([*run.skips, name])))


def retry(tx: Transaction, run: RunRecord) -> RunRecord:
    """Give the steps at which it failed another try. What succeeded before them is replayed."""
    _require_unarchived(run)
    if run.state != "failed":
        raise Refusal(f"{_called(run)} is {run.state}, and only a failed run is retried", f"laneherd runs {run.id}")
    if run.work:
        _take_up_work(tx, run)
    for step in tx.steps.all(run=run.id, state="failed", is_leaf=False):
        if any(origin.startswith(f"{step.key}/") for origin in run.origins):
            tx.steps.update(step.id, state="started", result={}, reopened=step.reopened + 1, ended=None)
    for mark in ("#halted", "#timer"):
        tx.memos.delete(run=run.id, key=ends_with(mark))
    for origin in run.origins:
        tx.memos.add(MemoRecord(run=run.id, key=f"{origin}#retry", value=True))
    emit(tx, about_run(tx, run), "run.retried", _called(run))
    return _order(tx, run, ended=None, untidy=False, origins=(), paused=False, hurried=False, reason=RESUMING)


def can_be_retried(tx: Transaction, run: RunRecord) -> bool:
    """Whether it has failed at a step, and its work, if it has any, still waits there."""
    if run.state != "failed" or run.archived or run.pruned:
        return False
    if (work := tx.works.find(id=run.work or 0)) is None:
        return True
    is_there = work.run == run.id and work.state in ("failed", "merged") and not (work.moved_from or work.outside)
    is_unclaimed = work.state == "failed" and (claim := tx.claims.find(id=work.id)) and (claim.ending or not claim.held)
    return is_there and not is_unclaimed and bool(run.origins)


def run_anew(tx: Transaction, work: WorkRecord) -> None:
    """What `start` does for every row that has failed, for one of them."""
    if work.state not in ("failed", "abandoned") or (run := tx.runs.get(work.run)).ended is None:
        raise Refusal(f"{work.definition.title} has not failed, or is being tried again already", "laneherd status")
    works.reopen(tx, work)
    _revive(tx, tx.boards.get(work.board))
    emit(tx, about_run(tx, run), "run.retried", f"{work.definition.title} gets a new run")


def retry_failures(tx: Transaction, board: BoardRecord) -> None:
    """At a `start`. A failure that its pipeline asks about keeps waiting for the answer, except in a night."""
    for request in tx.requests.all(board=board.id, topic="step", state="open"):
        run, key = str(request.run), request.key.partition("/")[2].removesuffix("#failure")
        if tx.memos.find(run=run, key=f"{key}#{STOPPED}"):
            note(tx, run, f"{key}#retry", True)
            withdraw(tx, "its board was started again", id=request.id)
        elif board.night is not None:
            record_decision(tx, request.id, Decision("answered", "retry", "start --night"))


def reload(tx: Transaction, run: RunRecord, edited: Definition, inputs: dict[str, object]) -> RunRecord:
    if run.state != "failed":
        _require_live(run)
    tries = [
        (step.key, step.state)
        for step in tx.steps.all(run=run.id, state=("started", "succeeded", "failed"))
        if step.is_leaf or step.state != "started"
    ]
    if change := frozen_change(definition_of(tx, run.id), edited, tries):
        raise Refusal(change, "undo that edit; what has not started can be changed, and what has can be skipped")
    tx.definitions.update(run.id, value=edited.journalled())
    return tx.runs.update(run.id, revision=run.revision + 1, inputs=inputs)


def archive(tx: Transaction, run: RunRecord) -> None:
    """A run that has not ended is paused first. Its requests leave the inbox until it is restored."""
    if run.ended is None and run.work:
        raise Refusal(f"{_called(run)} holds a lane of a board", f"laneherd cancel {run.id}")
    if run.ended is None and not run.archived:
        pause(tx, run)
    tx.runs.update(run.id, archived=True)


def restore(tx: Transaction, run: RunRecord) -> None:
    if not run.archived:
        raise Refusal(f"{_called(run)} is not archived", "laneherd runs --all")
    tx.runs.update(run.id, archived=False, reason=Reason.of("paused") if run.state == "paused" else run.reason)


def _take_up_work(tx: Transaction, run: RunRecord) -> None:
    work, board = tx.works.get(run.work), tx.boards.get(run.board)
    anew = work.definition.queue_retry or f"laneherd start {board.path}"
    if work.run != run.id or work.moved_from or work.state not in ("failed", "merged"):
        raise Refusal(f"the work of {_called(run)} has moved on", anew)
    if (claim := tx.claims.find(id=work.id)) and work.state == "failed" and (claim.ending or not claim.held):
        raise Refusal(f"{work.definition.title} is no longer claimed", f"laneherd start {board.name}")
    if work.outside:
        raise Refusal(f"{_called(run)} is not tried again this way", f"laneherd merge {work.branch}")
    if not run.origins:
        raise Refusal(f"{_called(run)} has no step to try again: {run.reason}", anew)
    if work.state == "failed":
        works.retry(tx, work)
    _revive(tx, board)


def _revive(tx: Transaction, board: BoardRecord) -> None:
    tx.boards.update(board.id, state="stopped" if board.state == "stopped" else "running", due=True)
    if board.state != "running":
        tx.boards.update(board.id, night=None)


def _order(tx: Transaction, run: RunRecord, **changes: object) -> RunRecord:
    return tx.runs.update(run.id, state="running", wakes=run.wakes + 1, wake_at=None, **changes)


def _require_live(run: RunRecord) -> None:
    _require_unarchived(run)
    if run.ended is not None:
        next = f"laneherd retry {run.id}" if run.state == "failed" else f"laneherd runs {run.id}"
        raise Refusal(f"{_called(run)} has ended as {run.state}", next)


def _require_unarchived(run: RunRecord) -> None:
    if run.archived:
        raise Refusal(f"{_called(run)} is archived", f"laneherd restore {run.id}")


def _called(run: RunRecord) -> str:
    return f"{run.name} ({run.id})"
