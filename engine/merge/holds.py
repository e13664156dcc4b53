"""Placing and clearing holds by hand, and who may lift which."""

from ...core.errors import Refusal
from ...core.inbox.callers import Caller
from ...core.text import one_line
from ...journal import holds
from ...journal.db.transaction import Transaction
from ...journal.records.merges import HoldRecord
from ..services import Services


async def place_hold(services: Services, caller: Caller, project: str, reason: str) -> None:
    if not reason.strip():
        raise Refusal("the reason is empty", "say it in a few words")
    # A merge that has passed the gate ends first, so none begins after this has returned.
    async with services.checkout_lock(project):
        with services.journal.write() as tx:
            holds.place(tx, project, reason, str(caller))


def clear_hold(
    services: Services, caller: Caller, project: str, id: str | None, reason: str | None, relay: str | None
) -> None:
    """Without an id, the only one."""
    with services.journal.write() as tx:
        if len(standing := holds.holds_on(tx, project)) > 1 and not id:
            named = "; ".join(f"{each.id}: {one_line(each.reason, 60)}" for each in standing)
            raise Refusal(f"there are several holds: {named}", "name one: laneherd hold --clear ID")
        if id or standing:
            hold = liftable_hold(tx, caller, project, id or str(standing[0].id), relay)
            holds.clear(tx, hold, f"by {speaker(caller, relay)}" + (f": {one_line(reason)}" if reason else ""))


def liftable_hold(tx: Transaction, caller: Caller, project: str, id: str, relay: str | None) -> HoldRecord:
    """A coordinator lifts its own and laneherd's, and any other only with the owner's words."""
    if (hold := next((each for each in holds.holds_on(tx, project) if str(each.id) == id), None)) is None:
        raise Refusal(f"there is no hold {one_line(id, 20)}", "laneherd hold")
    if caller.kind == "coordinator" and not (hold.cause or hold.by == str(caller) or (relay or "").strip()):
        raise Refusal(f"hold {hold.id} is by {hold.by}", 'ask the owner, then add --relay "what they said"')
    return hold


def speaker(caller: Caller, relay: str | None) -> str:
    return str(caller) + (f', relaying "{one_line(relay)}"' if relay else "")
