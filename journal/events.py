"""The outbox. An event is written with the state that it tells of, and each reader keeps its own cursor."""

from dataclasses import dataclass
from typing import Any

from ..core.text import plain
from ..core.times import timestamp
from .db.conditions import above
from .db.transaction import Transaction
from .records.boards import BoardRecord
from .records.inbox import CursorRecord, EventRecord, RequestRecord
from .records.runs import RunRecord

PAGE = 1000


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
    tx.events.add(
        EventRecord.model_validate({**where, **how, "time": tx.now, "kind": kind, "text": plain(text), "data": data})
    )


def described_event(tx: Transaction, event: EventRecord) -> dict[str, Any]:
    """As expressions and `--json` have it."""
    board = tx.boards.get(event.board).name if event.board else None
    return event.model_dump(include={"seq", "kind", "lane", "run", "text", "data"}) | {
        "time": timestamp(event.time),
        "board": board,
    }


def latest(tx: Transaction) -> int:
    return next((event.seq for event in tx.events.newest(1)), 0)


def cursor(tx: Transaction, reader: str, project: str, board: int | None) -> int:
    found = tx.cursors.find(id=_cursor_id(reader, project, board))
    return found.seq if found else 0


def unread(tx: Transaction, reader: str, project: str, board: int | None) -> list[EventRecord]:
    """The next page of one board's events, or of the project's own."""
    after = cursor(tx, reader, project, board)
    return tx.events.all(seq=above(after), project=project, board=board, unlisted=False, limit=PAGE)


def advance(tx: Transaction, reader: str, project: str, board: int | None, seq: int) -> None:
    id = _cursor_id(reader, project, board)
    tx.cursors.put(CursorRecord(id=id, seq=max(seq, cursor(tx, reader, project, board))))


def _cursor_id(reader: str, project: str, board: int | None) -> str:
    return f"{project}/{board or ''}/{reader}"
