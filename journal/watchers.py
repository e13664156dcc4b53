"""Where those who `watch` stand in the outbox.

Beside its cursor for each feed, a reader has a floor for each project: it has read every feed that ends at or below
that. So waiting for a report costs nothing for the boards that are over.
"""

from . import events
from .db.conditions import above, starts_with
from .db.transaction import Transaction
from .records.inbox import CursorRecord, FeedRecord

WATCH = "watch "
"""Begins such a reader's name."""
_A_DAY = 86400


def feeds_with_news(tx: Transaction, reader: str, project: str) -> list[FeedRecord]:
    """And perhaps some that it has read, in the order of their last events."""
    floor = tx.cursors.find(id=_floor_id(reader, project))
    return sorted(tx.feeds.all(project=project, seq=above(floor.seq if floor else 0)), key=lambda feed: feed.seq)


def arrive(tx: Transaction, reader: str, project: str) -> None:
    """It has come for the reports of the whole project."""
    floor = tx.cursors.find(id=(id := _floor_id(reader, project))) or CursorRecord(id=id, seq=0)
    for feed in feeds_with_news(tx, reader, project):
        if events.unread(tx, reader, project, feed.board):
            break
        floor = floor.model_copy(update={"seq": feed.seq})
    _mark_seen(tx, floor)


def arrive_at_feed(tx: Transaction, reader: str, project: str, board: int | None) -> None:
    id = events.cursor_id(reader, project, board)
    _mark_seen(tx, tx.cursors.find(id=id) or CursorRecord(id=id, seq=0))


def slowest(tx: Transaction, project: str, board: int | None, since: float) -> int | None:
    """The last event of a feed that has reached all who have come for it since then. None if nobody has."""
    readers = {
        WATCH + id.removeprefix(stem)
        for stem in (_floor_id(WATCH, project), events.cursor_id(WATCH, project, board))
        for (id,) in tx.cursors.values("id", id=starts_with(stem), seen=above(since))
    }
    return min((events.cursor(tx, reader, project, board) for reader in readers), default=None)


def _mark_seen(tx: Transaction, cursor: CursorRecord) -> None:
    """Not each time, since a write waits for the disk."""
    tx.cursors.put(cursor if cursor.seen > tx.now - _A_DAY else cursor.model_copy(update={"seen": tx.now}))


def _floor_id(reader: str, project: str) -> str:
    return f"{project}/*/{reader}"
