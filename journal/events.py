"""The outbox. An event is written with the state that it tells of, and each reader keeps its own cursor."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from ..core.inbox.event_kinds import KINDS
from ..core.text import plain
from ..core.times import timestamp
from .db.conditions import above, between
from .db.transaction import Transaction
from .records.boards import BoardRecord
from .records.inbox import CursorRecord, EventRecord, FeedRecord, RequestRecord
from .records.runs import RunRecord

PAGE = 1000
ARCHIVE = "artifact"
"""The reader that comes last in the `report` flow."""
_FOR_TICKETS = {
    *(f"lane.{name}" for name in ("started", "repair", "progress", "unchanged", "done", "failed")),
    *("pr.published", "pr.merged", "ticket.released", "ticket.cancelled", "run.retried"),
    *(kind for kind in KINDS if kind.startswith(("request.", "decision."))),
}
"""The events that may change what a ticket should show."""


@dataclass(frozen=True)
class Subject:
    """What an event or a request is about."""

    project: str
    board: int | None = None
    lane: str | None = None
    run: str | None = None
    work: int | None = None


def about_board(board: BoardRecord) -> Subject:
    return Subject(board.project, board.id)


def about_run(tx: Transaction, run: RunRecord) -> Subject:
    work = tx.works.find(id=run.work)
    return Subject(run.project, run.board, work.definition.lane if work and work.lane else None, run.id, run.work)


def about_request(request: RequestRecord) -> Subject:
    return Subject(request.project, request.board, request.lane, request.run, request.work)


def emit(
    tx: Transaction,
    about: Subject,
    kind: str,
    text: str,
    *,
    wakes: bool = False,
    data: Any = None,
    request: int | None = None,
    unlisted: bool = False,
) -> None:
    """`wakes` is for what needs a decision, or ends the waiting for one."""
    where = {"project": about.project, "board": about.board, "lane": about.lane, "run": about.run}
    how = {"wakes": wakes, "request": request, "unlisted": unlisted}
    event = tx.events.add(
        EventRecord.model_validate({**where, **how, "time": tx.now, "kind": kind, "text": plain(text), "data": data})
    )
    if not unlisted:
        id = feed_id(about.project, about.board)
        tx.feeds.put(FeedRecord(id=id, project=about.project, board=about.board, seq=event.seq))
    if about.board and kind in _FOR_TICKETS and tx.backlogs.values("id", id=about.board):
        tx.boards.update(about.board, due=True)


def described_event(tx: Transaction, event: EventRecord) -> dict[str, Any]:
    """As expressions and `--json` have it."""
    board = tx.boards.get(event.board).name if event.board else None
    return event.model_dump(include={"seq", "kind", "lane", "run", "text", "data"}) | {
        "time": timestamp(event.time),
        "board": board,
    }


def latest(tx: Transaction) -> int:
    return next((event.seq for event in tx.events.newest(1)), 0)


def latest_listed(tx: Transaction, project: str) -> int:
    return next((feed.seq for feed in tx.feeds.newest(1, order="seq", project=project)), 0)


def since(tx: Transaction, time: float, projects: Sequence[str], kinds: Sequence[str]) -> list[EventRecord]:
    """One query for each pair. Given several, SQLite would rather read a project's whole history than sort."""
    pairs = product(projects, kinds)
    found = (event for id, kind in pairs for event in tx.events.all(project=id, kind=kind, time=above(time)))
    return sorted(found, key=lambda event: event.seq)


def cursor(tx: Transaction, reader: str, project: str, board: int | None) -> int:
    found = tx.cursors.find(id=cursor_id(reader, project, board))
    return found.seq if found else 0


def unread(tx: Transaction, reader: str, project: str, board: int | None) -> list[EventRecord]:
    """The next page of one board's events, or of the project's own."""
    after, feed = cursor(tx, reader, project, board), tx.feeds.find(id=feed_id(project, board))
    if feed is None or feed.seq <= after:
        return []
    return tx.events.all(seq=between(after, feed.seq), project=project, board=board, unlisted=False, limit=PAGE)


def advance(tx: Transaction, reader: str, project: str, board: int | None, seq: int) -> None:
    seq = max(seq, cursor(tx, reader, project, board))
    tx.cursors.put(CursorRecord(id=cursor_id(reader, project, board), seq=seq, seen=tx.now))
    if reader == ARCHIVE and (feed := tx.feeds.find(id=feed_id(project, board))):
        tx.feeds.update(feed.id, unarchived=feed.seq > seq)


def feed_id(project: str, board: int | None) -> str:
    return f"{project}/{board or ''}"


def cursor_id(reader: str, project: str, board: int | None) -> str:
    return f"{feed_id(project, board)}/{reader}"
