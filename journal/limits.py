"""What keeps a project's profiles from working on this host, and how much of their subscriptions is used."""

from collections.abc import Iterable, Sequence

from ..core.agents.availability import Cause, Hindrance, Setback, after_trouble, expiring
from ..core.agents.provider import UsageWindow
from ..core.text import quoted
from .db.transaction import Transaction
from .due import wake_parked
from .events import Subject, emit
from .hosts import key_on
from .records.inbox import RequestRecord
from .records.runs import LimitRecord, RunRecord
from .requests import raise_request, withdraw

_EVENTS = {
    "limit": "profile.limited",
    "outage": "profile.outage",
    "login": "profile.logged_out",
    "credit": "profile.no_credit",
}


def setback_of(tx: Transaction, run: RunRecord, profile: str) -> Setback | None:
    """Once its request has been closed, it is tried at once."""
    row = _row(tx, run, profile)
    if row.setback and row.request and not tx.requests.find(id=row.request, state="open"):
        return row.setback.model_copy(update={"until": min(row.setback.until, tx.now)})
    return row.setback


def note_trouble(
    tx: Transaction, run: RunRecord, profile: str, cause: Cause, report: str, reset: float | None, began: float
) -> None:
    row = _row(tx, run, profile)
    setback = after_trouble(setback_of(tx, run, profile), cause, report, reset, began, tx.now)
    goes_on = row.setback is not None and (row.setback.cause, row.setback.since) == (setback.cause, setback.since)
    if row.request and not (row.setback and row.setback.cause == setback.cause):
        withdraw(tx, "something else is in the way now", id=row.request)
    request = row.request if tx.requests.find(id=row.request or 0, state="open") else None
    tx.limits.put(LimitRecord(id=row.id, setback=setback, is_told=row.is_told and goes_on, request=request))
    if row.setback and row.setback.is_passing and not setback.is_passing:
        wake_parked(tx, run.project)


def note_answer(tx: Transaction, run: RunRecord, profile: str, began: float) -> None:
    """The provider has answered a process that `began` then. One from before the latest failure proves nothing."""
    row = _row(tx, run, profile)
    if row.setback is None or began <= row.setback.latest:
        return
    tx.limits.delete(id=row.id)
    withdraw(tx, "its cause has gone", id=row.request or 0)
    if row.is_told:
        emit(tx, Subject(run.project, run.board), "profile.back", f"{profile} works again", data={"profile": profile})
    wake_parked(tx, run.project)


def try_now(tx: Transaction, run: RunRecord, profiles: Iterable[str]) -> None:
    for row in (_row(tx, run, profile) for profile in profiles):
        if row.setback and row.setback.until > tx.now:
            tx.limits.update(row.id, setback=row.setback.model_copy(update={"until": tx.now}))


def tell_once(tx: Transaction, run: RunRecord, hindrance: Hindrance, advice: str, is_replaced: bool) -> None:
    """What only a person can put right wakes them, unless a request is going to."""
    row = _row(tx, run, hindrance.profile)
    if (setback := row.setback) is None or row.is_told or setback.is_passing or hindrance.cause == "reserve":
        return
    tx.limits.update(row.id, is_told=True)
    text = described(hindrance.state if setback.needs_a_person else str(hindrance), advice, setback)
    wakes, data = is_replaced and setback.needs_a_person, {"profile": hindrance.profile}
    emit(tx, Subject(run.project, run.board), _EVENTS[setback.cause], text, wakes=wakes, data=data)


def ask_once(tx: Transaction, run: RunRecord, about: Subject, stem: str, profile: str, text: str) -> RequestRecord:
    """The profile's one request. Its key begins with that of the step that asks first, and it ends with that step,
    which wakes the next to ask."""
    row = _row(tx, run, profile)
    if request := tx.requests.find(id=row.request or 0, state="open"):
        return request
    key = f"{stem}/{profile}/{len(tx.requests.all(run=run.id, topic='obstacle'))}"
    request = raise_request(tx, about, key, "failure", "obstacle", text, options=("retry",))
    tx.limits.update(row.id, request=request.id)
    return request


def described(state: str, advice: str, setback: Setback) -> str:
    report = f"What it reported, quoted:\n{quoted(setback.report)}" if setback.report else ""
    return "\n".join(filter(None, [f"{state}. {advice}".strip(), report]))


def windows_of(tx: Transaction, run: RunRecord, account: str) -> tuple[UsageWindow, ...]:
    return _row(tx, run, f"/{account}").windows


def note_windows(tx: Transaction, run: RunRecord, account: str, windows: Sequence[UsageWindow]) -> None:
    tx.limits.put(LimitRecord(id=_row(tx, run, f"/{account}").id, windows=expiring(windows, tx.now)))


def _row(tx: Transaction, run: RunRecord, name: str) -> LimitRecord:
    """Each host has its own logins."""
    id = key_on(run.host, f"{run.project}/{name}")
    return tx.limits.find(id=id) or LimitRecord(id=id)
