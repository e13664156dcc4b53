"""What the journal knows of the branches that `start --into` has merged into."""

from math import inf

from . import budgets
from .db.conditions import IS_SET
from .db.transaction import Transaction
from .records.boards import BoardRecord, WorkRecord


def is_integration_branch(tx: Transaction, project: str, branch: str) -> bool:
    """It may hold work that nobody has approved, also after its board has gone on to another."""
    planned = tx.boards.find(target=IS_SET, project=project, base=branch)
    return bool(planned or last_landing(tx, project, branch))


def last_landing(tx: Transaction, project: str, branch: str, state: str | None = None) -> WorkRecord | None:
    """The work that takes such a branch to the base branch."""
    return next((work for work in reversed(landings_of(tx, project, branch)) if state in (None, work.state)), None)


def landings_of(tx: Transaction, project: str, branch: str) -> list[WorkRecord]:
    """The oldest first."""
    landings = tx.works.all(outside="integration", branch=branch)
    projects = {id: tx.boards.get(id).project for id in {work.board for work in landings}}
    return [work for work in landings if projects[work.board] == project]


def board_merging_into(tx: Transaction, project: str, branch: str) -> BoardRecord | None:
    unfinished = tx.boards.all(project=project, base=branch, state=("running", "stopped"))
    return next((board for board in unfinished if board.target), None)


def board_landed_by(tx: Transaction, work: int | None) -> BoardRecord | None:
    """The board whose integration branch this work takes to the base branch."""
    if (landing := tx.works.find(id=work or 0, outside="integration")) is None:
        return None
    project = tx.boards.get(landing.board).project
    boards, end = tx.boards.all(target=IS_SET, project=project, base=landing.branch), end_of(tx, landing)
    # Several may have used the branch in turn. It is the one that had ended last.
    return max(boards, key=lambda board: (board.ended <= end, board.ended, board.id), default=None)


def end_of(tx: Transaction, landing: WorkRecord) -> float:
    """Infinite while it is under way."""
    run = tx.runs.find(id=landing.run or "")
    return (run and run.ended) or inf


def last_ran(tx: Transaction, board: BoardRecord) -> float:
    """Now, for a board that runs."""
    if board.state == "running":
        return tx.now
    budget = tx.budgets.find(id=budgets.of_board(board.id))
    starts = tx.runs.values("started", board=board.id) if board.state == "stopped" else ()
    return max(board.ended, budget.since if budget else 0, *(time for (time,) in starts))
