"""What the API answers. The field names are those of `--json`."""

from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import BaseModel

from ..journal.records import EventRecord, RequestRecord
from ..journal.transaction import Transaction

LaneState = Literal["waiting", "working", "blocked", "parked", "merging", "done", "failed"]


class RowView(BaseModel):
    work: str
    plan: str
    phases: tuple[str, ...]
    state: LaneState
    reason: str
    run: str | None
    url: str | None
    """Its run in Prefect's UI."""


class LaneView(BaseModel):
    name: str
    state: LaneState
    reason: str
    work: str
    branch: str | None
    worktree: str | None
    port: int
    rows: list[RowView]


class BoardView(BaseModel):
    name: str
    project: str
    path: str
    base: str
    state: str
    reason: str
    merged: int
    total: int
    lanes: list[LaneView]


class Status(BaseModel):
    boards: list[BoardView]


class RequestView(BaseModel):
    id: str
    kind: str
    project: str
    board: str | None
    lane: str | None
    run: str | None
    text: str
    head: str | None
    options: tuple[str, ...]
    state: str
    answer: str
    time: str

    @classmethod
    def of(cls, tx: Transaction, request: RequestRecord) -> Self:
        return cls(
            **request.model_dump(include={"kind", "lane", "run", "text", "head", "options", "state", "answer"}),
            id=str(request.id),
            project=tx.projects.get(request.project).name,
            board=_board_name(tx, request.board),
            time=timestamp(request.opened),
        )


class EventView(BaseModel):
    seq: int
    time: str
    kind: str
    board: str | None
    lane: str | None
    run: str | None
    text: str

    @classmethod
    def of(cls, tx: Transaction, event: EventRecord) -> Self:
        shown = event.model_dump(include={"seq", "kind", "lane", "run", "text"})
        return cls(**shown, time=timestamp(event.time), board=_board_name(tx, event.board))


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def _board_name(tx: Transaction, id: int | None) -> str | None:
    return tx.boards.get(id).name if id else None
