"""Keeping the journal's work and lanes in step with a board's rows."""

from collections.abc import Iterable, Iterator
from itertools import count

from ...adapters.project.boards import BoardSnapshot
from ...core.scheduling.work import PhaseRef, Work
from ...journal import works
from ...journal.db.transaction import Transaction
from ...journal.due import wake_parked, wake_run
from ...journal.records.boards import CURRENT, OFF_THE_BOARD, BoardRecord, LaneRecord, WorkRecord
from ...journal.requests import withdraw

FIRST_PORT = 3100


def rows_of(tx: Transaction, board: int) -> list[WorkRecord]:
    rows = [work for work in tx.works.all(board=board, state=CURRENT) if work.lane]
    return sorted(rows, key=lambda work: work.position)


def merged_phases(tx: Transaction, board: BoardRecord, seen: BoardSnapshot) -> set[PhaseRef]:
    """Those that are ticked, and those that this board merged: a phase may have no boxes to tick."""
    merged = seen.ticked.union(
        *(work.definition.builds for work in tx.works.all(board=board.id, state="merged") if work.lane)
    )
    return merged.difference(*(work.definition.builds for work in tx.works.all(board=board.id, state="undone")))


def match_rows(tx: Transaction, board: BoardRecord, seen: BoardSnapshot) -> None:
    """Work that is running keeps the definition that it started with."""
    known = {work.key: work for work in rows_of(tx, board.id)}
    merged = merged_phases(tx, board, seen)
    for position, row in enumerate(seen.board.work):
        work = known.pop(row.key, None)
        if work is None or work.state not in ("started", "merged", "undone"):
            lane = _lane(tx, board, row, seen).id
            work = work or tx.works.add(WorkRecord(board=board.id, key=row.key, lane=lane, definition=row))
            work = tx.works.update(work.id, lane=lane, definition=as_launched(row, work))
            if row.builds <= merged:
                work = works.tick(tx, work)
        elif work.state == "started" and not seen.incoming and work.definition.writes != row.writes:
            # So the owner can allow what the agent had to write.
            work = tx.works.update(work.id, definition=work.definition.model_copy(update={"writes": row.writes}))
        if work.position == OFF_THE_BOARD and work.run:
            wake_run(tx, work.run)
        digest = work.digest or (seen.digest(row) if work.state == "merged" else None)
        if (work.position, work.digest) != (position, digest):
            tx.works.update(work.id, position=position, digest=digest)
    for work in known.values():
        if work.state == "undone":
            works.remove(tx, work)
            wake_parked(tx, board.project)
        elif work.run is None or tx.runs.get(work.run).ended is not None:
            works.remove(tx, work)
            withdraw(tx, "its row has left the board", work=work.id)
        elif work.position != OFF_THE_BOARD:
            tx.works.update(work.id, position=OFF_THE_BOARD)
            wake_run(tx, work.run)


def as_launched(row: Work, work: WorkRecord) -> Work:
    return row.model_copy(update={"profile": work.launch.profile}) if work.launch and work.launch.profile else row


def reopen(tx: Transaction, board: BoardRecord, seen: BoardSnapshot) -> None:
    """At the owner's `start`: try again what failed, and take up phases that were unticked or rewritten."""
    for work in tx.works.all(board=board.id, state=("merged", "failed", "abandoned")):
        if work.run and tx.runs.get(work.run).ended is None:
            continue
        if work.lane is None:
            works.remove(tx, work)
        elif work.state != "merged":
            works.reopen(tx, work)
        elif work.digest not in (None, seen.digest(work.definition)) and not work.definition.builds <= seen.ticked:
            works.remove(tx, work)


def _lane(tx: Transaction, board: BoardRecord, row: Work, seen: BoardSnapshot) -> LaneRecord:
    if lane := tx.lanes.find(board=board.id, name=row.lane):
        return tx.lanes.update(lane.id, port=row.port or lane.port)
    port = row.port or next(free_ports(tx, (other.port for other in seen.board.work)))
    return tx.lanes.add(LaneRecord(board=board.id, name=row.lane, host=tx.host, port=port))


def free_ports(tx: Transaction, named: Iterable[int | None] = ()) -> Iterator[int]:
    active = tuple(other.id for other in tx.boards.all(state=("running", "stopped")))
    taken = {lane.port for lane in tx.lanes.all(board=active)} | set(named)
    yield from (port for port in count(FIRST_PORT) if port not in taken)
