"""What the API answers. The field names are those of `--json`."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel

from ...core.checks.flags import Flag
from ...core.times import timestamp
from ...journal.db.transaction import Transaction
from ...journal.events import described_event
from ...journal.hosts import public_name
from ...journal.records.inbox import EventRecord, RequestRecord
from ...journal.requests import spawned_name
from ...journal.skipping import answers_to
from ...journal.vetting import vetting_note
from .boards import BoardView
from .forge import ForgeView, HoldView
from .runs import RunView, WakeUpView
from .stacks import waiting_above


class SourceView(BaseModel):
    name: str
    project: str
    file: str
    every: float
    """In seconds."""
    state: Literal["starting", "ok", "failing"]
    entries: int
    read: str | None
    failing_since: str | None
    problem: str | None

    @classmethod
    def all(cls, tx: Transaction, projects: tuple[str, ...]) -> list[Self]:
        return [
            cls(
                **each.model_dump(include={"name", "file", "every", "entries", "problem"}),
                project=tx.projects.get(each.project).name,
                state="failing" if each.failing_since else "ok" if each.read else "starting",
                read=timestamp(each.read) if each.read else None,
                failing_since=timestamp(each.failing_since) if each.failing_since else None,
            )
            for each in tx.sources.all(project=projects, removed=False)
        ]


class HostView(BaseModel):
    name: str
    project: str
    schedules: bool
    takes_lanes: bool
    lost_since: str | None

    @classmethod
    def all(cls, tx: Transaction, projects: tuple[str, ...]) -> list[Self]:
        return [
            cls(
                name=clone.host,
                project=(project := tx.projects.get(clone.project)).name,
                schedules=project.host == clone.host,
                takes_lanes=clone.takes,
                lost_since=timestamp(lost) if (lost := tx.hosts.get(clone.host).lost) else None,
            )
            for clone in tx.clones.all(project=projects)
            if public_name(clone.host)
        ]


class Status(BaseModel):
    boards: list[BoardView]
    has_earlier_boards: bool
    """Finished ones, which `boards` leaves out."""
    runs: list[RunView]
    wakeups: list[WakeUpView]
    forges: list[ForgeView]
    holds: list[HoldView]
    sources: list[SourceView]
    hosts: list[HostView]


class RequestView(BaseModel):
    id: str
    kind: str
    project: str
    board: str | None
    lane: str | None
    run: str | None
    agent: str | None
    text: str
    head: str | None
    options: tuple[str, ...]
    effects: dict[str, str]
    """What each option of an open failure does."""
    rule: str | None
    in_pane: bool
    attachments: tuple[str, ...]
    flags: tuple[Flag, ...]
    escalation: str | None
    vetting: str | None
    """Of an open question: that an agent is vetting it, or why that has passed it on."""
    above: str | None
    """Of an open approval: how much work is stacked on it."""
    state: str
    answer: str
    time: str

    @classmethod
    def of(cls, tx: Transaction, request: RequestRecord) -> Self:
        return cls.all_of(tx, [request])[0]

    @classmethod
    def all_of(cls, tx: Transaction, requests: Sequence[RequestRecord]) -> list[Self]:
        above = waiting_above(tx, requests)
        return [cls._of(tx, request, above.get(request.id)) for request in requests]

    @classmethod
    def _of(cls, tx: Transaction, request: RequestRecord, above: str | None) -> Self:
        answers = answers_to(tx, request)
        return cls(
            **request.model_dump(include={"kind", "lane", "run", "text", "head", "rule", "state", "answer"}),
            options=tuple(answers),
            effects={option: effect for option, effect in answers.items() if effect},
            id=str(request.id),
            agent=spawned_name(tx, request.run),
            in_pane=request.topic == "screen",
            attachments=request.attachments,
            flags=request.flags,
            escalation=request.escalation,
            vetting=vetting_note(tx, request),
            above=above,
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
    data: Any

    @classmethod
    def of(cls, tx: Transaction, event: EventRecord) -> Self:
        return cls(**described_event(tx, event))


def _board_name(tx: Transaction, id: int | None) -> str | None:
    return tx.boards.get(id).name if id else None
