"""Holds: while a project has one, nothing merges but the fixes that are named for it."""

from collections.abc import Sequence

from ..core.text import one_line
from . import merges
from .db.transaction import Transaction
from .events import Subject, emit
from .records.boards import WorkRecord
from .records.merges import HoldRecord
from .requests import clear_notices


def place(tx: Transaction, project: str, reason: str, by: str, cause: str | None = None) -> HoldRecord:
    """A cause that fails again keeps its hold, and the fixes that were named for it."""
    if cause and (standing := tx.holds.find(project=project, cause=cause, cleared=None)):
        return standing
    hold = tx.holds.add(HoldRecord(project=project, reason=one_line(reason, 500), by=by, cause=cause, since=tx.now))
    emit(tx, Subject(project), "hold.placed", f"hold {hold.id} by {by}: {hold.reason}", data={"hold": str(hold.id)})
    look_again(tx, project, only_enqueued=True)
    return hold


def clear(tx: Transaction, hold: HoldRecord, how: str) -> None:
    tx.holds.update(hold.id, cleared=tx.now)
    emit(tx, Subject(hold.project), "hold.cleared", f"hold {hold.id} is cleared {how}", data={"hold": str(hold.id)})
    clear_notices(tx, f"hold/{hold.id}")
    look_again(tx, hold.project)


def lift(tx: Transaction, project: str, cause: str) -> None:
    for hold in tx.holds.all(project=project, cause=cause, cleared=None):
        clear(tx, hold, "since what had failed has passed")


def let_pass(tx: Transaction, hold: HoldRecord, work: WorkRecord, by: str) -> None:
    if work.id not in hold.fixes:
        tx.holds.update(hold.id, fixes=(*hold.fixes, work.id))
        text = f"{work.definition.title} may pass hold {hold.id} as its fix, says {by}"
        emit(tx, Subject(hold.project), "hold.passed", text, data={"hold": str(hold.id)})
        look_again(tx, hold.project)


def holds_on(tx: Transaction, project: str, work: WorkRecord | None = None) -> list[HoldRecord]:
    """A failed deploy says nothing against merging into an integration branch, which is not deployed."""
    aside = work and tx.boards.get(work.board).target
    standing = tx.holds.all(project=project, cleared=None)
    return [hold for hold in standing if not (work and work.id in hold.fixes) and not (aside and hold.cause)]


def described(holds: Sequence[HoldRecord]) -> str | None:
    return "; ".join(f"merges are on hold {hold.id}: {hold.reason}" for hold in holds) or None


def look_again(tx: Transaction, project: str, *, only_enqueued: bool = False) -> None:
    for entry in tx.merges.all(project=project, state="held"):
        if entry.enqueued or not only_enqueued:
            merges.requeue(tx, entry)
