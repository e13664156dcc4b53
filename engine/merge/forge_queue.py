"""A pull request's time in the forge's own merge queue."""

from ...adapters.forges.protocol import Enqueued
from ...core.forge.next_action import objections
from ...core.forge.pulls import Removal
from ...core.merge.gate import Hold
from ...core.pipelines.outcomes import Failure
from ...core.reasons import Reason
from ...core.text import one_line, quoted
from ...journal import merges, runs
from ...journal.db.conditions import under
from ...journal.db.transaction import Transaction
from ...journal.events import Subject, about_run
from ...journal.records.inbox import RequestRecord
from ...journal.records.merges import MergeRecord
from ...journal.requests import raise_notice, raise_request, withdraw
from ..steps.forge_access import connect
from ..steps.lane import Lane

_EARLIER_REMOVAL = "earlier removal"
_TAKING_OUT = "taking out"


async def follow(lane: Lane, entry: MergeRecord, hold: Reason | str | None) -> Enqueued | Hold | Failure | None:
    """None while it is not in there and may be put in. Whatever holds it takes it out."""
    if not entry.enqueued:
        if not await _was_put_back(lane, entry):
            return None if hold else _kept_out(lane, entry)
        with lane.read() as tx:
            entry = tx.merges.get(entry.id)
    host = (await connect(lane.services, entry.project)).host
    shown, failure = await host.pull(entry.number or 0), None
    if shown.enqueued:
        record = lane.pull
        unwanted = bool(hold or (record and objections(record.shown, lane.config.watch)))
        # Before the effect: the forge shows ours like the owner's own, who has the same account.
        lane.note(_TAKING_OUT, unwanted)
        if not unwanted:
            return Enqueued()
        await host.dequeue(shown.number)
    elif shown.state == "open" and not lane.recall(_TAKING_OUT):
        removal = await host.last_removal(shown.number)
        if removal and removal.id == lane.recall(_EARLIER_REMOVAL):
            removal = None
        if removal and removal.is_its_fault:
            message = f"The forge's merge queue has dropped #{shown.number}. {removal.reason}"
            failure = Failure(kind="checks", message=message)
        # With neither, the engine stopped before it was put in.
        elif removal or entry.reason.code == "in_forge_queue":
            with lane.write() as tx:
                _ask(tx, lane, shown.number, _question(shown.number, shown.url, removal or Removal()))
    if failure:
        return failure
    with lane.write() as tx:
        merges.leave_forge_queue(tx, entry)
    return _kept_out(lane, entry)


async def prepare(lane: Lane, entry: MergeRecord, number: int) -> None:
    """Before it is put in, so that a cancel after a crash still takes it out again."""
    removal = await (await connect(lane.services, entry.project)).host.last_removal(number)
    lane.note(_EARLIER_REMOVAL, removal and removal.id)
    lane.note(_TAKING_OUT, False)
    with lane.write() as tx:
        merges.enter_forge_queue(tx, entry, number)


def record_enqueued(tx: Transaction, entry: MergeRecord) -> Hold:
    if entry.reason.code != "in_forge_queue":
        for record in tx.pulls.all(work=entry.work):
            merges.touch_pull(tx, record)
    return Hold(Reason.of("in_forge_queue"))


def record_left_behind(tx: Transaction, lane: Lane, entry: MergeRecord) -> None:
    """Were it tried again at once, an outage would make that a hot loop."""
    text = f"{lane.run.name} may still be in the forge's merge queue, and could not be taken out"
    raise_notice(tx, Subject(entry.project), f"{entry.project}/dequeue/{entry.id}", "lane.parked", text)
    merges.leave_forge_queue(tx, entry)


async def _was_put_back(lane: Lane, entry: MergeRecord) -> bool:
    """By a person, which answers the request."""
    if not ((record := lane.pull) and record.shown.enqueued):
        return False
    with lane.read() as tx:
        asked = _requests(tx, lane, record.number)
    if not (asked and asked[-1].state == "open"):
        return False
    if not (await (await connect(lane.services, entry.project)).host.pull(record.number)).enqueued:
        return False
    await prepare(lane, entry, record.number)
    with lane.write() as tx:
        withdraw(tx, Reason.of("back_in_forge_queue"), id=asked[-1].id)
    return True


def _kept_out(lane: Lane, entry: MergeRecord) -> Hold | Failure | None:
    """A person's removal holds for the pull request, through new heads and new runs."""
    if (record := lane.pull) is None:
        return None
    with lane.write() as tx:
        request = next(reversed(_requests(tx, lane, record.number)), None)
        if request is None or request.state == "approved" or request.withdrawn_for == "back_in_forge_queue":
            return None
        if request.state == "rejected":
            refused, head = runs.remember(tx, str(request.run), request.key, lambda: [entry.id, entry.head])
            if entry.id == refused:
                reason = quoted(request.answer, None)
                message = f"Your work was taken out of the merge queue. The reason, quoted:\n{reason}"
                return Failure(kind="rejected", message=message)
            if entry.head != head:
                return None
        if request.state != "open":
            request = _ask(tx, lane, record.number, request.text)
    return Hold(f"was taken out of the forge's merge queue, and waits for request {request.id}")


def _question(number: int, url: str, removal: Removal) -> str:
    if removal.person:
        what = f"{one_line(removal.person)} has taken #{number} out of the forge's merge queue."
    else:
        what = f"#{number} has left the forge's merge queue: {removal.reason or 'it gives no reason'}."
    how = "It stays out until someone puts it back there, or you approve this. Reject it to have the work changed."
    return f"{what} Queue it again?\n{how}\n{url}"


def _ask(tx: Transaction, lane: Lane, number: int, text: str) -> RequestRecord:
    earlier = _requests(tx, lane, number)
    if earlier and earlier[-1].state == "open":
        return earlier[-1]
    key, why = f"{_stem(lane, number)}/{len(earlier)}", "Someone may have stopped this merge on purpose."
    return raise_request(tx, about_run(tx, lane.run), key, "approval", "gate", text, escalation=why)


def _requests(tx: Transaction, lane: Lane, number: int) -> list[RequestRecord]:
    return tx.requests.all(key=under(_stem(lane, number)))


def _stem(lane: Lane, number: int) -> str:
    return f"{lane.run.project}/dequeued/{number}"
