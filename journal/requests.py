"""The inbox."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import ColumnElement

from ..core.callers import Decision, RequestKind
from ..core.errors import Refusal
from ..core.text import one_line, plain
from .events import Subject, emit
from .records import RequestRecord
from .transaction import Transaction
from .wakeups import offer_seat, wake_boards, wake_run


def raise_request(
    tx: Transaction,
    about: Subject,
    key: str,
    kind: RequestKind,
    topic: str,
    text: str,
    *,
    head: str | None = None,
    options: Sequence[str] = (),
    rule: str | None = None,
    paths: Sequence[str] = (),
) -> RequestRecord:
    """The request under this key, opened now if there is none yet."""
    if request := tx.requests.find(key=key):
        return request
    fields: dict[str, Any] = {**asdict(about), "key": key, "kind": kind, "topic": topic, "head": head, "paths": paths}
    choices = tuple(one_line(option, 500) for option in options)
    request = tx.requests.add(RequestRecord(**fields, text=plain(text), options=choices, rule=rule, opened=tx.now))
    asker = f" from {name}" if (name := spawned_name(tx, about.run)) else ""
    told = f"request {request.id}{asker}: {request.text}" + (f"\nOptions: {' | '.join(choices)}" if choices else "")
    emit(tx, about, f"request.{kind}", told, wakes=True)
    offer_seat(tx, about.project)
    return request


def spawned_name(tx: Transaction, run: str | None) -> str | None:
    """Of the agent whose run this is."""
    found = tx.runs.find(id=run or "")
    return found and found.agent and tx.agents.get(found.agent).name


def refuse_closed(request: RequestRecord) -> None:
    if request.state == "withdrawn":
        raise Refusal(f"{request.noun} {request.id} was withdrawn: {request.answer}", "laneherd inbox")
    if request.state != "open":
        raise Refusal(
            f"{request.noun} {request.id} was already {request.state} by {request.decided_by}", "laneherd inbox"
        )


def record_decision(tx: Transaction, id: int, decision: Decision) -> RequestRecord:
    """The first decision wins."""
    refuse_closed(tx.requests.get(id))
    by = str(decision.caller)
    request = tx.requests.update(
        id, state=decision.verdict, answer=decision.text, decided_by=by, relay=decision.relay, closed=tx.now
    )
    relayed = f', relaying "{one_line(decision.relay)}"' if decision.relay else ""
    said = f": {one_line(decision.text)}" if decision.text else ""
    emit(
        tx,
        _subject(request),
        f"decision.{decision.verdict}",
        f"{request.noun} {id} {request.state} by {by}{relayed}{said}",
    )
    if request.run:
        wake_run(tx, request.run)
    else:
        wake_boards(tx, request.project)
    return request


def withdraw(tx: Transaction, reason: str, *conditions: ColumnElement[bool], **filters: Any) -> None:
    """Close the matching open requests, which nobody needs to decide any more."""
    for request in tx.requests.all(*conditions, state="open", **filters):
        tx.requests.update(request.id, state="withdrawn", answer=reason, closed=tx.now)
        emit(tx, _subject(request), "decision.withdrawn", f"{request.noun} {request.id} withdrawn: {reason}")
        if request.run:
            wake_run(tx, request.run)


def _subject(request: RequestRecord) -> Subject:
    return Subject(request.project, request.board, request.lane, request.run, request.work)
