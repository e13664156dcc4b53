"""What the journal knows of the branches that `start --into` has merged into."""

from .db.conditions import IS_SET
from .db.transaction import Transaction
from .records.boards import BoardRecord, WorkRecord


def is_integration_branch(tx: Transaction, project: str, branch: str) -> bool:
    """It may hold work that nobody has approved, also after its board has gone on to another."""
    planned = tx.boards.find(target=IS_SET, project=project, base=branch)
    return bool(planned or last_landing(tx, project, branch))


def last_landing(tx: Transaction, project: str, branch: str) -> WorkRecord | None:
    """The work that takes such a branch to the base branch."""
    boards = tuple(board.id for board in tx.boards.all(project=project))
    return next(reversed(tx.works.all(board=boards, outside="integration", branch=branch)), None)


def board_merging_into(tx: Transaction, project: str, branch: str) -> BoardRecord | None:
    unfinished = tx.boards.all(project=project, base=branch, state=("running", "stopped"))
    return next((board for board in unfinished if board.target), None)
