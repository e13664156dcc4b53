"""Lists the boards that matter now and a board's work, finds free ports for its lanes, and stops it."""

from collections.abc import Iterable, Iterator
from itertools import count, product

from .db.conditions import IS_SET, above, other_than
from .db.transaction import Transaction
from .events import about_board, emit
from .holds import look_again
from .orders import cancel_proof
from .records.boards import CURRENT, UNMERGED, BoardRecord, LaneRecord, WorkRecord
from .records.runs import LIVE

FIRST_PORT = 3100
LATEST_DONE = 5
FAILED_FOR = 30 * 86400


def current_boards(tx: Transaction, projects: tuple[str, ...]) -> list[BoardRecord]:
    """All that have not finished. Of the others: the latest that are done, those that have failed within a month, and
    any that still has a request or a run. Its cost does not grow with the rest."""
    done = [each for id in projects for each in tx.boards.newest(LATEST_DONE, order="ended", project=id, state="done")]
    busy = {*tx.requests.values("board", project=projects, state="open")}
    busy |= {*tx.runs.values("board", project=projects, state=LIVE)}
    lately = above(tx.now - FAILED_FOR)
    found = [
        *sorted(done, key=lambda board: (board.ended, board.id))[-LATEST_DONE:],
        *tx.boards.all(project=projects, state=("running", "stopped")),
        *(each for id in projects for each in tx.boards.all(project=id, state="failed", ended=lately)),
        *tx.boards.all(id=tuple(id for (id,) in busy if id)),
    ]
    return sorted({board.id: board for board in found}.values(), key=lambda board: board.id)


def has_earlier_boards(tx: Transaction, projects: tuple[str, ...], shown: Iterable[BoardRecord]) -> bool:
    others = {"id": other_than(tuple(board.id for board in shown)), "path": other_than("")}
    places = product(projects, ("done", "failed"))
    return any(tx.boards.newest(1, order="ended", project=id, state=state, **others) for id, state in places)


def lanes_with_worktrees(tx: Transaction, project: str) -> list[LaneRecord]:
    """On this host."""
    lanes = tx.lanes.all(worktree=IS_SET, host=tx.here)
    owners = dict(tx.boards.values("id project", id=tuple({lane.board for lane in lanes})))
    return [lane for lane in lanes if owners[lane.board] == project]


def rows_of(tx: Transaction, board: int) -> list[WorkRecord]:
    rows = [work for work in tx.works.all(board=board, state=CURRENT) if work.lane]
    return sorted(rows, key=lambda work: work.position)


def unmerged_rows(tx: Transaction, board: int) -> list[WorkRecord]:
    """Its cost does not grow with what the board has merged."""
    rows = [work for work in tx.works.all(board=board, state=UNMERGED) if work.lane]
    return sorted(rows, key=lambda work: work.position)


def free_ports(tx: Transaction, named: Iterable[int | None] = ()) -> Iterator[int]:
    active = tuple(other.id for other in tx.boards.all(state=("running", "stopped")))
    taken = {lane.port for lane in tx.lanes.all(board=active)} | set(named)
    yield from (port for port in count(FIRST_PORT) if port not in taken)


def stop_board(tx: Transaction, board: BoardRecord) -> None:
    tx.boards.update(board.id, state="stopped", due=True)
    cancel_proof(tx, board, "the board was stopped")
    look_again(tx, board.project, only_enqueued=True)
    emit(tx, about_board(board), "board.stopped", board.name)
