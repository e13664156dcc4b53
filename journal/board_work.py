"""Lists a board's work, and finds free ports for its lanes."""

from collections.abc import Iterable, Iterator
from itertools import count

from .db.transaction import Transaction
from .records.boards import CURRENT, WorkRecord

FIRST_PORT = 3100


def rows_of(tx: Transaction, board: int) -> list[WorkRecord]:
    rows = [work for work in tx.works.all(board=board, state=CURRENT) if work.lane]
    return sorted(rows, key=lambda work: work.position)


def free_ports(tx: Transaction, named: Iterable[int | None] = ()) -> Iterator[int]:
    active = tuple(other.id for other in tx.boards.all(state=("running", "stopped")))
    taken = {lane.port for lane in tx.lanes.all(board=active)} | set(named)
    yield from (port for port in count(FIRST_PORT) if port not in taken)
