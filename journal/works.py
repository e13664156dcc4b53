"""The transitions of a piece of work. No other module writes its `state` or its `reason`.

Each names the states that it may leave. What several may notice at once, such as a merge, does nothing the second
time. Any other transition from a wrong state is a bug, and undoes its transaction.
"""

from collections.abc import Collection

from ..core.forge.news import about_pull, called
from ..core.reasons import Reason
from ..core.scheduling.schedule import Start, Wait
from ..core.scheduling.sorting import Sorting
from ..core.scheduling.work import TicketLaunch
from ..core.text import one_line
from . import stacks
from .db.transaction import Transaction
from .due import wake_boards
from .events import Subject, about_run, emit
from .records.boards import CURRENT, WorkRecord, WorkState
from .records.runs import Ending, RunRecord
from .requests import clear_notices, raise_notice, withdraw


class WrongState(Exception):
    pass


def schedule(tx: Transaction, work: WorkRecord, decision: Start | Wait) -> None:
    """Record what the scheduler has decided about waiting work. For `Start`, `start` follows."""
    is_ready = isinstance(decision, Start) or decision.on == "seat"
    columns: dict[str, object] = {"ready_at": (work.ready_at or tx.now) if is_ready else None}
    if isinstance(decision, Wait):
        columns |= {"reason": Reason.given(decision.reason), "ready": is_ready}
    _keep_waiting(tx, work, **columns)


def leave_out(tx: Transaction, work: WorkRecord, why: str) -> None:
    """A night does not build this waiting work."""
    _keep_waiting(tx, work, reason=Reason.of("left_out", Reason.given(why)), ready=False, ready_at=None)


def _keep_waiting(tx: Transaction, work: WorkRecord, **columns: object) -> None:
    # Every pass of a board comes here for each of its waiting rows.
    if any(getattr(work, name) != value for name, value in columns.items()):
        _move(tx, work, ("waiting",), "waiting", **columns)


def launch(tx: Transaction, work: WorkRecord, how: TicketLaunch, by: str) -> None:
    """Someone has asked for this very work."""
    work = _move(tx, work, ("waiting",), "waiting", reason=Reason.of("launched"), ready=False, launch=how)
    board, text = tx.boards.update(work.board, due=True), f"{work.definition.title} is launched by {by}"
    if how.over_cap:
        text += f", over lanes.max: {one_line(how.over_cap)}"
    emit(tx, Subject(board.project, board.id, work.definition.lane), "ticket.launched", text)


def start(tx: Transaction, work: WorkRecord, run: RunRecord) -> None:
    _move(tx, work, ("waiting",), "started", reason=Reason(), ready=False, run=run.id, green=None)
    if work.lane:
        emit(tx, about_run(tx, run), "lane.started", work.definition.title)


def put_back(tx: Transaction, work: WorkRecord) -> None:
    """It gives up its lane and keeps its branch, for another run. The caller ends the present one."""
    _move(tx, work, ("started",), "waiting", reason=Reason(), verified=None)


def reopen(tx: Transaction, work: WorkRecord) -> WorkRecord:
    """It waits for a new run, and counts as asked for on a board that runs only for that."""
    if tx.boards.get(work.board).asked_only and tx.works.get(work.id).sorting is None:
        tx.works.update(work.id, sorting=Sorting())
    return _move(tx, work, ("failed", "abandoned", "dropped", "removed"), "waiting", reason=Reason())


def retry(tx: Transaction, work: WorkRecord) -> None:
    """Its failed run goes on."""
    _move(tx, work, ("failed",), "started", reason=Reason())


def merge(tx: Transaction, work: WorkRecord, commit: str, how: str, remark: str = "", **more: object) -> None:
    """For `merges.land`, which also ends its time in the queue. `remark` and `more` go into the event."""
    base = tx.boards.get(work.board).base
    leaves: tuple[WorkState, ...] = ("waiting", "started", "failed", "abandoned", "dropped", "removed")
    reason = Reason.of("merged", commit=commit)
    work = _move(tx, work, leaves, "merged", reason=reason, merged_as=commit, merged_into=base)
    told, data = f"{work.definition.title} {how} as {commit[:8]}{remark}", {"commit": commit, **more}
    if pull := tx.pulls.find(work=work.id):
        told = f"merged {called(pull.shown, work.label)}\n{told}"
        data = about_pull(pull.shown) | data
    emit(tx, _about(tx, work), "pr.merged", told, data=data)


def end_unchanged(tx: Transaction, work: WorkRecord, head: str) -> None:
    """It counts as merged, with no commit to show for it."""
    if tx.works.get(work.id).state == "merged":
        return
    about = _about(tx, _move(tx, work, ("started",), "merged", reason=Reason.of("unchanged"), head=head))
    emit(tx, about, "lane.unchanged", f"{work.definition.title} ends without a change")
    wake_boards(tx, about.project)


def tick(tx: Transaction, work: WorkRecord) -> WorkRecord:
    """Its phases are done on the base branch, and not through its lane."""
    reason = Reason.of("ticked", base=tx.boards.get(work.board).base)
    work = _move(tx, work, ("waiting", "failed", "abandoned"), "merged", reason=reason, ready=False)
    withdraw(tx, "the work is done", work=work.id)
    return work


def end_with(tx: Transaction, run: RunRecord, ending: Ending) -> None:
    """Its run has ended. Work that was put back, removed or undone has left that run behind already."""
    work = tx.works.get(run.work)
    about, title = about_run(tx, run), work.definition.title
    if work.state == "started" and ending == "abandoned" and tx.memos.find(run=run.id, key=stacks.GIVES_WAY):
        put_back(tx, work)
        emit(tx, about, "lane.parked", f"{title} waits again, and keeps its work: {run.reason}")
    elif work.state == "started":
        reason = Reason.of("unmerged") if ending == "completed" else run.reason
        if work.lane and tx.boards.get(work.board).night is not None:
            reason = Reason.of("set_aside", reason)
        _move(tx, work, ("started",), "failed" if ending == "failed" else "abandoned", reason=reason)
        kept = f"\nIts work is kept on the branch {work.branch}." if work.branch and work.lane else ""
        emit(tx, about, "lane.failed", f"{title} is not merged: {reason}{kept}", wakes=ending == "failed")
    elif work.state == "merged" and ending != "completed":
        emit(tx, about, "lane.failed", f"{title} is merged, but its run ended early: {run.reason}", wakes=True)
    elif work.state == "merged" and work.lane:
        emit(tx, about, "lane.done", f"{title} is done")
    wake_boards(tx, run.project)


def abandon(tx: Transaction, work: WorkRecord, reason: str) -> None:
    """Of work that has no run under way. The caller tells of the cause."""
    if tx.works.get(work.id).state not in ("dropped", "removed"):
        _move(tx, work, ("waiting", "failed", "abandoned", "undone"), "abandoned", reason=reason, ready=False)
        wake_boards(tx, tx.boards.get(work.board).project)


def undo(tx: Transaction, work: WorkRecord, how: str) -> WorkRecord:
    """Its merge has left the base branch."""
    reason = Reason.of("undone", base=tx.boards.get(work.board).base, how=how)
    work = _move(tx, work, ("merged",), "undone", reason=reason)
    lines = [f"{work.definition.title} {work.reason}."]
    if retry := work.definition.queue_retry:
        lines.append(f"Put it back with git, or have it built anew: {retry}")
    elif work.lane:
        first = "its ticket is open again" if work.definition.ticket else "its boxes are unticked"
        lines.append("Nothing that depends on it is merged. Put it back with git, and that goes on by itself.")
        lines.append(f"Or run laneherd start, which builds it anew if {first}, and else goes on without.")
    raise_notice(tx, _about(tx, work), _notice(work), "pr.undone", "\n".join(lines), {"commit": work.merged_as})
    return work


def drop(tx: Transaction, work: WorkRecord, wish: Sorting) -> WorkRecord:
    """It is not on its branch. The caller tells of it, and ends its run."""
    if work.state == "undone":
        clear_notices(tx, _notice(work))
    withdraw(tx, "its work is dropped", work=work.id)
    return _move(tx, work, CURRENT, "dropped", reason=Reason.of("dropped", how=wish.told), sorting=wish, ready=False)


def restore(tx: Transaction, work: WorkRecord, commit: str | None) -> None:
    """It is on the base branch. `commit` may be another than it was merged as, where that has been rewritten."""
    base = tx.boards.get(work.board).base
    reason = Reason.of("merged", commit=commit) if commit else Reason.of("ticked", base=base)
    _move(tx, work, ("merged", "undone", "dropped"), "merged", reason=reason, merged_as=commit)
    if work.state != "merged":
        clear_notices(tx, _notice(work))
        if work.definition.entry:
            # Its entry follows it, also on a board that has ended.
            tx.boards.update(work.board, due=True)
        emit(tx, _about(tx, work), "pr.restored", f"{work.definition.title} is on {base} again")


def remove(tx: Transaction, work: WorkRecord) -> None:
    """It leaves its board, and keeps the reason that it had. The caller ends its run."""
    # By its digest, a ticket that comes back knows that this work has been merged and is not to be taken up.
    digest = (work.digest or "") if work.state in ("merged", "undone") else work.digest
    _move(tx, work, CURRENT, "removed", digest=digest)
    if work.state == "undone":
        clear_notices(tx, _notice(work))


def _move(
    tx: Transaction, work: WorkRecord, leaves: Collection[WorkState], state: WorkState, **columns: object
) -> WorkRecord:
    if (now := tx.works.get(work.id).state) not in leaves:
        raise WrongState(f"{work.definition.title} is {now}, and cannot become {state}")
    if state != now and now not in ("waiting", "failed", "abandoned"):
        stacks.wake_above(tx, work)
    return tx.works.update(work.id, state=state, **columns)


def _about(tx: Transaction, work: WorkRecord) -> Subject:
    if work.run:
        return about_run(tx, tx.runs.get(work.run))
    return Subject(tx.boards.get(work.board).project, work.board, work.definition.lane)


def _notice(work: WorkRecord) -> str:
    return f"undone/{work.id}"
