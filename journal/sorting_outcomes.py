"""Tells the owner what has come of a `drop`, a `redo` or the rejection of a final request."""

from ..core.scheduling.budget import Budget
from ..core.text import one_line
from . import budgets
from .boards import rows_of
from .db.transaction import Transaction
from .integration_branches import board_landed_by
from .records.boards import BoardRecord, WorkRecord
from .records.inbox import RequestRecord
from .sorting import awaits_landing, boards_on_branch


def after_rejection(tx: Transaction, request: RequestRecord) -> str:
    """What was dropped, and whether an agent got the reason. Empty unless it is a rejected final request."""
    if (request.topic, request.state) != ("merge", "rejected") or not (board := board_landed_by(tx, request.work)):
        return ""
    rows = [work for each in boards_on_branch(tx, board) for work in rows_of(tx, each.id)]
    rows = [work for work in rows if work.sorting and work.sorting.request == request.id]
    dropped = [work for work in rows if work.state == "dropped" or work.is_leaving]
    told = [f"Dropped: {', '.join(map(_with_its_cause, dropped))}."] if dropped else []
    if any(work.is_leaving for work in dropped):
        told.append(f"Some of that has yet to be taken off {board.base}.")
    for fix in (work for work in rows if work not in dropped and work.definition.errand == "fix"):
        told += [] if dropped else ["Nothing is dropped."]
        told.append(f"The reason goes to an agent, in the lane {fix.definition.lane}.")
    return " ".join([*told, "What the branch has then is checked, and asks anew."] if told else [])


def _with_its_cause(work: WorkRecord) -> str:
    wish, title = work.sorting, work.definition.title
    return f"{title} ({wish.why})" if wish and wish.why else title


def has_its_budget_again(tx: Transaction, board: BoardRecord) -> bool:
    """Whether an order would give it a second budget, since it had one and has ended."""
    record = tx.budgets.find(id=budgets.of_board(board.id))
    return board.state in ("done", "failed") and record is not None and record.budget != Budget()


def unmet_wishes(tx: Transaction, board: BoardRecord) -> list[str]:
    """Where its integration branch is not as the owner has asked, a sentence each."""
    boards = boards_on_branch(tx, board) if board.target else []
    found = (_unmet(tx, each, work) for each in boards for work in rows_of(tx, each.id) if work.sorting)
    return [*filter(None, found)]


def _unmet(tx: Transaction, board: BoardRecord, work: WorkRecord) -> str | None:
    wish, title = work.sorting, work.definition.title
    if wish is None or not awaits_landing(tx, board, work):
        return None
    if work.is_leaving:
        return f"{title} is NOT taken out yet"
    if work.state == "merged" and wish.rebuilt:
        return f"{title} was dropped, and is back on {board.base}"
    if work.definition.errand != "fix" or (work.state == "merged" and work.merged_as):
        return None
    is_over = work.state not in ("waiting", "started") or board.state in ("done", "failed")
    if not is_over or (work.state == "dropped" and not wish.causes):
        return None
    why = "its agent says that no change is needed" if work.state == "merged" else str(work.reason)
    return f"{title} are NOT done: {one_line(why, 200).rstrip('.')}"
