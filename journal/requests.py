"""The inbox. This is the only module that opens a request or a notice, or changes its state."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, TypedDict, Unpack

from ..core.checks.flags import Flag
from ..core.errors import Refusal
from ..core.inbox.callers import Decision, RequestKind
from ..core.inbox.reports import request_details
from ..core.reasons import Reason
from ..core.text import one_line, plain
from .db.conditions import IS_SET, at_least, either, starts_with, under
from .db.transaction import Transaction
from .due import offer_seat, wake_boards, wake_parked, wake_run
from .events import Subject, about_request, emit
from .records.inbox import RequestRecord

MAX_TEXT = 20_000
MAX_OPTION = 500
MAX_REASON = 2000


class RequestDetails(TypedDict, total=False):
    """`RequestRecord` says what each means."""

    head: str | None
    fork: str | None
    options: Sequence[str]
    rule: str | None
    paths: Sequence[str]
    flags: Sequence[Flag]
    escalation: str | None
    attachments: Sequence[str]


def raise_request(
    tx: Transaction, about: Subject, key: str, kind: RequestKind, topic: str, text: str, **more: Unpack[RequestDetails]
) -> RequestRecord:
    """The request under this key, opened now if there is none yet."""
    if request := tx.requests.find(key=key):
        return request
    tell_of(tx, request := open_untold(tx, about, key, kind, topic, text, **more))
    return request


def tell_of(tx: Transaction, request: RequestRecord, *notes: str) -> None:
    """Puts an open request before the owner."""
    asker = f" from {name}" if (name := spawned_name(tx, request.run)) else ""
    details = request_details(request.attachments, request.options, request.escalation)
    told = "\n".join([f"request {request.id}{asker}: {request.text}", *details, *notes])
    emit(tx, about_request(request), f"request.{request.kind}", told, wakes=True, request=request.id)
    offer_seat(tx, request.project)


def open_untold(
    tx: Transaction, about: Subject, key: str, kind: RequestKind, topic: str, text: str, **more: Unpack[RequestDetails]
) -> RequestRecord:
    """The caller tells of it."""
    more["options"] = [one_line(option, MAX_OPTION) for option in more.get("options", ())]
    return _add(tx, about, text, key=key, kind=kind, topic=topic, **more)


def close_untold(tx: Transaction, id: int, decision: Decision, commit: str | None = None) -> RequestRecord:
    """The first decision wins. The caller tells of it."""
    refuse_closed(request := tx.requests.get(id))
    request = tx.requests.update(id, **_decided(tx, decision, request.head or commit))
    _wake(tx, request)
    return request


def raise_notice(tx: Transaction, about: Subject, key: str, kind: str, text: str, data: Any = None) -> None:
    """A notice tells of what stays wrong until someone sees to it, once while its cause lasts.

    Its event has a kind of its own. It names no run or work, since nothing waits for its answer.
    """
    if earlier := tx.requests.find(key=key):
        if earlier.state != "withdrawn":
            return
        tx.requests.update(earlier.id, key=f"{key}/{earlier.id}")
    notice = _add(tx, Subject(about.project, about.board, about.lane), text, key=key, kind="notice", topic="notice")
    emit(tx, about, kind, f"{text}\nnotice {notice.id}", wakes=True, data=data, request=notice.id)


def clear_notices(tx: Transaction, stem: str, keep: str = "") -> None:
    """Those whose keys begin with `stem` and a separator: their cause has gone."""
    for notice in tx.requests.all(key=under(stem), topic="notice", state=("open", "acknowledged")):
        if notice.key != keep and notice.state == "acknowledged":
            # So that the same trouble is told anew, should it come back.
            tx.requests.update(notice.id, key=f"past/{notice.id}")
        elif notice.key != keep:
            tx.requests.update(notice.id, state="withdrawn", answer="its cause has gone", closed=tx.now)


def request_numbered(tx: Transaction, id: str) -> RequestRecord:
    if id.isascii() and id.isdigit() and len(id) < 18 and (request := tx.requests.find(id=int(id))):
        return request
    raise Refusal(f"there is no request {id}", "laneherd inbox")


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
    request = close_untold(tx, id, decision, commit)
    how = " in Prefect's UI" if decision.route == "prefect" else ""
    how += f', relaying "{one_line(decision.relay)}"' if decision.relay else ""
    how += f", under delegation {decision.delegation}" if decision.delegation else ""
    said = f": {one_line(decision.text)}" if decision.text else ""
    text = f"{request.noun} {id} {request.state} by {decision.by}{how}{said}"
    # What a coordinator has shown the owner has no run that would act on the answer.
    wakes = request.topic == "ask" and not request.run
    emit(tx, about_request(request), f"decision.{decision.verdict}", text, wakes=wakes)
    if not request.run:
        wake_boards(tx, request.project)
    return request


def withdraw(tx: Transaction, reason: Reason | str, **filters: Any) -> None:
    """Close the matching open requests, which nobody needs to decide any more."""
    for request in tx.requests.all(limit=None, state="open", **filters):
        code = Reason.given(reason).code
        tx.requests.update(request.id, state="withdrawn", answer=str(reason), withdrawn_for=code, closed=tx.now)
        emit(tx, about_request(request), "decision.withdrawn", f"{request.noun} {request.id} withdrawn: {reason}")
        _wake(tx, request)


def settle_in_pane(tx: Transaction, id: int, commit: str | None) -> None:
    """A person has answered the agent's dialog themselves. The agent does not tell how."""
    withdraw(tx, "it was settled in the agent's pane", id=id)
    tx.requests.update(id, decided_by="a person at the pane", route="pane", head=commit)


def record_unasked(
    tx: Transaction, about: Subject, key: str, text: str, decision: Decision, commit: str | None,
    kind: RequestKind = "permission", topic: str = "dialog", fork: str | None = None, *,
    options: Sequence[str] = (), escalation: str | None = None,
) -> RequestRecord:  # fmt: skip
    """What was decided before it reached the inbox. It is no news, so it has no event."""
    more = {"fork": fork, "options": options, "escalation": escalation, **_decided(tx, decision, commit)}
    return _add(tx, about, text, key=key, kind=kind, topic=topic, **more)


def latest_decisions(
    tx: Transaction, projects: tuple[str, ...], limit: int, *, after: float, by: str | None, **equal: str | None
) -> list[RequestRecord]:
    """Oldest first. `by` is a kind of caller, or a coordinator's name. A filter that is None lets all through."""
    wanted = {name: value for name, value in equal.items() if value is not None}
    deciders = (IS_SET,) if by is None else (by, f"coordinator {by}", starts_with(f"{by} "))
    decided = either(*({"decided_by": each} for each in deciders))
    return tx.requests.newest(limit, decided, order="closed", project=projects, closed=at_least(after), **wanted)[::-1]


def _wake(tx: Transaction, closed: RequestRecord) -> None:
    if closed.run:
        wake_run(tx, closed.run)
    if closed.topic == "obstacle":
        wake_parked(tx, closed.project)


def _add(tx: Transaction, about: Subject, text: str, **fields: Any) -> RequestRecord:
    return tx.requests.add(RequestRecord(**asdict(about), **fields, text=plain(text), opened=tx.now))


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
