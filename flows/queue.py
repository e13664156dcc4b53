"""The merge queue: for each entry, gather the facts, ask the gate, merge, and record it."""

from collections.abc import AsyncIterator
from dataclasses import replace

from sqlalchemy.exc import SQLAlchemyError

from ..adapters.forges.api import Unreachable
from ..adapters.forges.protocol import Inspection, Merged, Obstructed, Unready
from ..core.gate import UNREADY, Candidate, Hold, Pass, merge_verdict, unready
from ..core.outcomes import Failure, Interrupted, Waiting
from ..core.text import one_line, plain
from ..journal import leases, pulls
from ..journal.events import about_run
from ..journal.records import MergeRecord
from ..journal.requests import raise_request, withdraw
from ..journal.runs import PAUSED, definition_of, mark_merged
from ..journal.transaction import Transaction
from ..journal.wakeups import wake_run
from ..tasks.approval import is_approved, needs_approval
from ..tasks.awaiting import objection
from ..tasks.handed_in import forge_of, is_merged, pull_of
from ..tasks.lane import STOPPED, Lane
from ..tasks.services import Services
from .leaf import as_failure

MAX_BASE_MOVES = 10


async def work_off(services: Services, project: str) -> AsyncIterator[str]:
    """Yields what became of each entry. One that is held or refused keeps nobody behind it waiting."""
    with services.journal.write() as tx:
        lease = leases.take(tx, f"merge:{project}", "queue")
        # An entry that was being checked when the engine stopped may not be the first now.
        for entry in tx.merges.all(project=project, state=("queued", "held")):
            leases.release(tx, f"{entry.run}/merge:{entry.id}")
    while True:
        with services.journal.read() as tx:
            entry = _next(tx, project)
            if entry is None:
                return
            lane = Lane(services, lease, tx.runs.get(entry.run), definition_of(tx, entry.run), f"merge:{entry.id}")
        try:
            outcome = await _settle(lane, entry)
        except (Waiting, Interrupted) as waiting:
            outcome = Hold(waiting.reason)
        except Unreachable as outage:
            outcome = Hold(f"waits for the forge: {outage.cause}")
        except SQLAlchemyError:
            raise
        except Exception as error:
            outcome = as_failure(error)
        with lane.write() as tx:
            told = _record(tx, lane, tx.merges.get(entry.id), outcome)
        yield f"{lane.run.name}: {told}"


def _next(tx: Transaction, project: str) -> MergeRecord | None:
    def order(entry: MergeRecord) -> tuple[bool, int, int]:
        work = tx.works.get(entry.work)
        return work.lane is not None, work.board, work.position

    return min(tx.merges.all(project=project, state="queued"), key=order, default=None)


async def _settle(lane: Lane, entry: MergeRecord) -> Merged | Obstructed | Hold | Failure:
    forge = forge_of(lane)
    for _ in range(MAX_BASE_MOVES):
        # This also finds our own merge, when the engine died before recording it.
        if await is_merged(lane, ask_the_host=True):
            return Merged(str(lane.work.merged_as))
        if hold := _hold(lane, entry):
            return Hold(hold)
        pull = pull_of(lane, entry.head)
        inspection = await forge.inspect(pull)
        async with lane.services.checkout_lock(entry.project):
            verdict = merge_verdict(await _candidate(lane, entry, inspection))
            if not isinstance(verdict, Pass):
                return verdict
            if isinstance(outcome := await forge.merge(pull, inspection), Merged | Obstructed):
                return outcome
            if isinstance(outcome, Unready):
                return unready(outcome.reason)
    return Hold(f"the base branch moved during {MAX_BASE_MOVES} test merges in a row")


async def _candidate(lane: Lane, entry: MergeRecord, inspection: Inspection) -> Candidate:
    """Read after the checks, which can take long, and with a config that is read anew."""
    lane = replace(lane)
    return Candidate(
        objection=await objection(lane, inspection) if lane.board.hosted else None,
        head=entry.head,
        conflicts=inspection.conflicts,
        required=list(lane.config.commands.checks) if lane.work.lane else [],
        checks=inspection.checks,
        needs_approval=await needs_approval(lane, "merge"),
        approved=await is_approved(lane, "merge", entry.head),
        branch_head=await forge_of(lane).head(pull_of(lane, entry.head)),
        hold=_hold(lane, entry),
    )


def _hold(lane: Lane, entry: MergeRecord) -> str | None:
    with lane.read() as tx:
        work = tx.works.get(entry.work)
        board = tx.boards.get(work.board)
        if tx.merges.get(entry.id).state != "queued":
            return "it has left the queue"
        if tx.requests.find(run=entry.run, topic="checkout", state="answered", delivered=False):
            return "its lane has an answer to read"
        if tx.runs.get(entry.run).paused:
            return PAUSED
    if board.state == "stopped":
        return STOPPED
    return f"merges after the plan: {board.hold}" if work.lane and board.hold else None


def _record(tx: Transaction, lane: Lane, entry: MergeRecord, outcome: Merged | Obstructed | Hold | Failure) -> str:
    if isinstance(outcome, Merged):
        base = tx.boards.get(lane.run.board).base
        mark_merged(tx, entry.work, outcome.commit, f"is merged into {base}")
        return f"merged as {outcome.commit[:8]}"
    if entry.state != "queued":
        return "left the queue"
    if isinstance(outcome, Obstructed):
        _ask_to_clear(tx, lane, entry, outcome.reason)
    else:
        withdraw(tx, "something else comes first", run=entry.run, topic="checkout")
    if isinstance(outcome, Failure):
        tx.merges.update(entry.id, state="refused", failure=outcome)
        wake_run(tx, entry.run)
        for record in tx.pulls.all(work=entry.work) if outcome.kind == UNREADY else ():
            pulls.touch(tx, record)
        return f"refused: {one_line(outcome.message)}"
    tx.merges.update(entry.id, state="held", reason=outcome.reason)
    return f"held: {one_line(outcome.reason)}"


def _ask_to_clear(tx: Transaction, lane: Lane, entry: MergeRecord, obstacle: str) -> None:
    text = plain(
        f"{lane.run.name} is ready to merge, but your checkout is in the way.\n{obstacle}\n"
        "Commit, move or stash what is yours. The merge is tried again by itself, or at once if you answer retry."
    )
    earlier = tx.requests.all(run=entry.run, topic="checkout")
    if not (earlier and earlier[-1].state == "open" and earlier[-1].text == text):
        withdraw(tx, "something else is in the way now", run=entry.run, topic="checkout")
        key = f"{entry.run}/checkout/{len(earlier)}"
        raise_request(tx, about_run(tx, lane.run), key, "failure", "checkout", text, options=("retry", "abandon"))
