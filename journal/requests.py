"""The inbox."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import ColumnElement, or_, select

from ..core.errors import Refusal
from ..core.inbox.callers import Decision, RequestKind
from ..core.inbox.reports import request_details
from ..core.text import one_line, plain
from .db import schema
from .db.transaction import Transaction
from .due import offer_seat, wake_boards, wake_run
from .events import Subject, about_request, emit
from .records.inbox import RequestRecord

MAX_OPTION = 500
MAX_REASON = 2000


def raise_request(
    tx: Transaction,
    about: Subject,
    key: str,
    kind: RequestKind,
    topic: str,
    text: str,
    *,
    head: str | None = None,
    fork: str | None = None,
    options: Sequence[str] = (),
    rule: str | None = None,
    paths: Sequence[str] = (),
    escalation: str | None = None,
    attachments: Sequence[str] = (),
) -> RequestRecord:
    """The request under this key, opened now if there is none yet."""
    if request := tx.requests.find(key=key):
        return request
    fields: dict[str, Any] = {**asdict(about), "key": key, "kind": kind, "topic": topic, "head": head, "paths": paths}
    fields |= {"fork": fork, "escalation": escalation, "attachments": attachments}
    choices = tuple(one_line(option, MAX_OPTION) for option in options)
    request = tx.requests.add(RequestRecord(**fields, text=plain(text), options=choices, rule=rule, opened=tx.now))
    asker = f" from {name}" if (name := spawned_name(tx, about.run)) else ""
    told = [f"request {request.id}{asker}: {request.text}", *request_details(attachments, choices, escalation)]
    emit(tx, about, f"request.{kind}", "\n".join(told), wakes=True, request=request.id)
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


def escalate(tx: Transaction, id: int, reason: str, by: str) -> RequestRecord:
    refuse_closed(request := tx.requests.get(id))
    if request.escalation:
        raise Refusal(f"{request.noun} {id} is the owner's already: {one_line(request.escalation)}", "laneherd inbox")
    request = tx.requests.update(id, escalation=f"{one_line(reason, MAX_REASON)} ({by})")
    text = f"{request.noun} {id} is for the owner: {request.escalation}\n{request.gist}"
    emit(tx, about_request(request), "request.escalated", text, wakes=True, data={"request": str(id)}, request=id)
    return request


def ref_of(tx: Transaction, about: Subject | RequestRecord) -> str:
    """Whose commit a decision is made on, where its request names none."""
    work = tx.works.find(id=about.work or 0)
    if work and work.branch:
        return f"refs/heads/{work.branch}"
    return tx.boards.get(about.board).base_ref if about.board else "HEAD"


def record_decision(tx: Transaction, id: int, decision: Decision, commit: str | None = None) -> RequestRecord:
    """The first decision wins."""
    refuse_closed(request := tx.requests.get(id))
    request = tx.requests.update(id, **_decided(tx, decision, request.head or commit))
    how = " in Prefect's UI" * (decision.route == "prefect")
    how += f', relaying "{one_line(decision.relay)}"' if decision.relay else ""
    how += f", under delegation {decision.delegation}" if decision.delegation else ""
    said = f": {one_line(decision.text)}" if decision.text else ""
    text = f"{request.noun} {id} {request.state} by {decision.by}{how}{said}"
    # What a coordinator has shown the owner has no run that would act on the answer.
    emit(
        tx,
        about_request(request),
        f"decision.{decision.verdict}",
        text,
        wakes=request.topic == "ask" and not request.run,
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
        emit(tx, about_request(request), "decision.withdrawn", f"{request.noun} {request.id} withdrawn: {reason}")
        if request.run:
            wake_run(tx, request.run)


def record_unasked(
    tx: Transaction, about: Subject, key: str, text: str, decision: Decision, commit: str | None,
    kind: RequestKind = "permission", topic: str = "dialog",
) -> None:  # fmt: skip
    """What was decided before it reached the inbox. It is no news, so it has no event."""
    fields: dict[str, Any] = {**asdict(about), **_decided(tx, decision, commit), "topic": topic}
    tx.requests.add(RequestRecord(**fields, key=key, kind=kind, text=plain(text), opened=tx.now))


def latest_decisions(
    tx: Transaction, projects: tuple[str, ...], limit: int, *, after: float, by: str | None, **equal: str | None
) -> list[RequestRecord]:
    """Oldest first. `by` is a kind of caller, or a coordinator's name. A filter that is None lets all through."""
    c = schema.requests.c
    wanted = [c.project.in_(projects), c.decided_by.is_not(None), c.closed >= after]
    wanted += [c[name] == value for name, value in equal.items() if value is not None]
    if by is not None:
        wanted.append(
            or_(c.decided_by.in_([by, f"coordinator {by}"]), c.decided_by.startswith(f"{by} ", autoescape=True))
        )
    latest = select(c.id).where(*wanted).order_by(c.closed.desc(), c.id.desc()).limit(limit)
    return sorted(tx.requests.all(c.id.in_(latest)), key=lambda request: request.closed or 0)


def _decided(tx: Transaction, decision: Decision, commit: str | None) -> dict[str, Any]:
    return {
        "state": decision.verdict,
        "answer": decision.text,
        "decided_by": str(decision.by),
        "relay": decision.relay,
        "route": decision.route,
        "delegation": decision.delegation,
        "head": commit,
        "closed": tx.now,
    }
