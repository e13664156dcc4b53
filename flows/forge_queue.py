"""A pull request's time in the forge's own merge queue."""

from ..adapters.forges.protocol import Enqueued
from ..core.gate import Hold
from ..core.outcomes import Failure
from ..core.text import one_line
from ..journal import pulls
from ..journal.events import Subject
from ..journal.notices import raise_notice
from ..journal.records import MergeRecord
from ..journal.transaction import Transaction
from ..tasks.hosting import connect
from ..tasks.lane import Lane

IN_THE_FORGES_QUEUE = "in the forge's own merge queue"


async def follow(lane: Lane, entry: MergeRecord, hold: str | None) -> Enqueued | Hold | Failure | None:
    """None while it is not in there, through no fault of its own. Whatever holds it takes it out."""
    if not entry.enqueued:
        return None
    host = (await connect(lane.services, entry.project)).host
    shown = await host.pull(entry.number or 0)
    if shown.enqueued:
        if not hold:
            return Enqueued()
        await host.dequeue(shown.number)
    elif shown.state == "open" and entry.reason == IN_THE_FORGES_QUEUE and not hold:
        why = one_line(await host.why_dequeued(shown.number), 500)
        return Failure(kind="checks", message=f"The forge's merge queue has dropped #{shown.number}. {why}".strip())
    with lane.write() as tx:
        tx.merges.update(entry.id, enqueued=False, reason=None)
    return None


async def prepare(lane: Lane, entry: MergeRecord, number: int) -> None:
    """Before it is put in, so that a cancel after a crash still takes it out again."""
    with lane.write() as tx:
        tx.merges.update(entry.id, enqueued=True, number=number)


def record_enqueued(tx: Transaction, entry: MergeRecord) -> Hold:
    if entry.reason != IN_THE_FORGES_QUEUE:
        for record in tx.pulls.all(work=entry.work):
            pulls.touch(tx, record)
    return Hold(IN_THE_FORGES_QUEUE)


def record_left_behind(tx: Transaction, lane: Lane, entry: MergeRecord) -> None:
    """Were it tried again at once, an outage would make that a hot loop."""
    text = f"{lane.run.name} may still be in the forge's merge queue, and could not be taken out"
    raise_notice(tx, Subject(entry.project), f"{entry.project}/dequeue/{entry.id}", "lane.parked", text)
    tx.merges.update(entry.id, enqueued=False)
