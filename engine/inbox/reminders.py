"""Bringing up again what nobody has answered."""

from ...core.inbox.reports import reminders_past
from ...core.inbox.vetting import TIME_LIMIT
from ...core.times import clock_time
from ...journal.db.transaction import Transaction
from ...journal.events import about_request, emit
from ...journal.records.inbox import RequestRecord
from ...journal.vetting import is_being_vetted, pass_on
from ..services import Services


async def remind(services: Services) -> None:
    """Reminders that fell into a downtime become one."""
    with services.journal.read() as tx:
        waiting = sorted(tx.requests.values("id opened reminded kind", state="open"))
        aged = (id for id, opened, reminded, _ in waiting if reminders_past(tx.now - opened) > reminded)
        late = [id for id in aged if _is_due(tx, tx.requests.get(id))]
        overdue = [id for id, opened, _, kind in waiting if kind == "question" and tx.now - opened > TIME_LIMIT]
        unvetted = [id for id in overdue if is_being_vetted(tx, tx.requests.get(id))]
    for id in unvetted:
        # Its run may be paused, or on a host that is lost.
        with services.journal.write() as tx:
            pass_on(tx, id, f"it has not answered in {TIME_LIMIT // 60} minutes")
    for id in (id for id in late if id not in unvetted):
        with services.journal.write() as tx:
            if (request := tx.requests.get(id)).state == "open" and _is_due(tx, request):
                tx.requests.update(id, reminded=reminders_past(tx.now - request.opened))
                text = f"{request.noun} {id} still waits, since {clock_time(request.opened)}: {request.gist}"
                about = about_request(request)
                emit(tx, about, "request.reminder", text, wakes=True, data={"request": str(id)}, request=id)


def _is_due(tx: Transaction, request: RequestRecord) -> bool:
    """Not for what the owner has set aside by stopping or pausing it."""
    return reminders_past(tx.now - request.opened) > request.reminded and not (
        tx.boards.find(id=request.board or 0, state="stopped") or tx.runs.find(id=request.run or "", paused=True)
    )
