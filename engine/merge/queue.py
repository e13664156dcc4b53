"""The merge queue: for each entry, gather the facts, ask the gate, merge, and record it."""

import shutil
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial

from ...adapters.forges.protocol import BaseMoved, Enqueued, Forge, Inspection, Merged, Obstructed, PullRequest, Unready
from ...adapters.http.api import Unreachable
from ...core.merge.gate import Hold, Pass, merge_verdict, unready
from ...core.pipelines.outcomes import Failure, Interrupted, Waiting
from ...core.reasons import Reason
from ...core.text import one_line, plain
from ...journal import hosts, leases, merges
from ...journal.db.errors import JournalError
from ...journal.db.transaction import Transaction
from ...journal.events import about_run
from ...journal.records.merges import IN_LINE, MergeRecord
from ...journal.requests import raise_request, withdraw
from ...journal.runs import UNSANDBOXED_MERGE, definition_of, give_up_turn
from ..forge.published import forge_of, is_merged, pull_of
from ..lanes.acceptance import required_for
from ..lanes.commands import discard_test_merge
from ..lanes.other_hosts import fetch_handed_in
from ..lanes.rebuild import why_not_on_base
from ..runs.step_call import as_failure
from ..services import Services
from ..steps.call import Setting
from ..steps.forge_access import connect
from ..steps.lane import Lane
from ..steps.programs import stop_children
from . import forge_queue
from .gate import candidate_of, hold_on
from .merge_race import expect_tree

MAX_BASE_MOVES = 10

Outcome = Merged | Enqueued | Obstructed | Hold | Failure


async def drain_queue(services: Services, project: str) -> AsyncIterator[str]:
    """Yields what became of each entry. One that is held or refused keeps nobody behind it waiting."""
    with services.journal.write() as tx:
        lease = hosts.take_as_scheduler(tx, project, f"merge:{project}", "queue")
        # An entry that was being checked when the engine stopped may not be the first now.
        for entry in tx.merges.all(project=project, state=IN_LINE):
            leases.release(tx, f"{entry.run}/merge:{entry.id}")
    while True:
        with services.journal.read() as tx:
            entry = _next(tx, project)
            if entry is None:
                return
            lane = Lane(services, lease, tx.runs.get(entry.run), definition_of(tx, entry.run), f"merge:{entry.id}")
        lane.setting = Setting(sandbox=not lane.recall_of_run(UNSANDBOXED_MERGE))
        try:
            outcome = await _settle(lane, entry)
        except (Waiting, Interrupted) as waiting:
            outcome = Hold(waiting.reason)
        except Unreachable as outage:
            outcome = Hold(Reason.of("forge_down", cause=outage.cause))
        except JournalError:
            raise
        except Exception as error:
            outcome = as_failure(error)
        if lane.run.host != services.journal.here:
            await _leave_nothing(lane)
        with lane.write() as tx:
            told = _record(tx, lane, tx.merges.get(entry.id), outcome)
        yield f"{lane.run.name}: {told}"


async def _leave_nothing(lane: Lane) -> None:
    """Of a test merge, since the run cleans up only on its own host."""
    await stop_children(lane)
    await discard_test_merge(lane)
    shutil.rmtree(lane.services.home.directory("children") / lane.run.id, ignore_errors=True)


def _next(tx: Transaction, project: str) -> MergeRecord | None:
    def order(entry: MergeRecord) -> tuple[bool, int, int]:
        work = tx.works.get(entry.work)
        return work.lane is not None, work.board, work.position

    to_take_out = tx.merges.find(project=project, state="withdrawn", enqueued=True)
    return to_take_out or min(tx.merges.all(project=project, state="queued"), key=order, default=None)


async def _settle(lane: Lane, entry: MergeRecord) -> Outcome:
    if outcome := await forge_queue.follow(lane, entry, _hold(lane, entry)):
        return outcome
    confirm = partial(_confirm, lane, entry)
    for _ in range(MAX_BASE_MOVES):
        # This also finds our own merge, when the engine died before recording it.
        if await is_merged(lane, ask_the_host=True):
            return Merged(str(lane.work.merged_as))
        if not await fetch_handed_in(lane, entry.head):
            return unready(f"origin does not have {entry.head[:8]}")
        # The gate would say the same, but only after the commands have run.
        footing = await why_not_on_base(lane, entry.head)
        if hold := _hold(lane, entry):
            return Hold(hold)
        if footing:
            return unready(footing)
        forge, pull = forge_of(lane, confirm=confirm), pull_of(lane, entry.head)
        inspection = await _inspect(lane, forge, pull)
        async with lane.services.checkout_lock(entry.project):
            candidate = await candidate_of(lane, entry.head, inspection, inspection.checks)
            verdict = merge_verdict(replace(candidate, hold=_hold(lane, entry) or candidate.hold))
            if not isinstance(verdict, Pass):
                return verdict
            if candidate.forge and candidate.forge.pull.has_queue:
                await forge_queue.prepare(lane, entry, candidate.forge.pull.number)
                forge = forge_of(lane, through_queue=True, confirm=confirm)
            elif candidate.forge and (method := candidate.forge.method):
                forge = forge_of(lane, method=method, confirm=confirm)
                expect_tree(lane, inspection.tree)
            if candidate.convention:
                # The title that has kept the convention is the one that lands.
                pull = replace(pull, message="\n".join([candidate.title, *pull.message.split("\n")[1:]]))
            outcome = await forge.merge(pull, inspection)
        if not isinstance(outcome, BaseMoved):
            return unready(outcome.reason) if isinstance(outcome, Unready) else outcome
    return Hold(f"the base branch moved during {MAX_BASE_MOVES} test merges in a row")


async def _inspect(lane: Lane, forge: Forge, pull: PullRequest) -> Inspection:
    """With `merge.behind: ignore`, commands that have passed once for this head are not run on a newer base."""
    work, config = lane.work, lane.config
    wanted = set((await required_for(lane)).items())
    passed = {(check.name, check.command) for check in work.checks if check.green}
    if config.behind != "ignore" or work.verified != pull.change.head or not wanted <= passed:
        return await forge.inspect(pull)
    if pull.hosted:
        await (await connect(lane.services, lane.run.project)).remote.fetch_base(pull.base)
    return replace(await forge.foresee(pull), checks=work.checks)


def _hold(lane: Lane, entry: MergeRecord) -> Reason | str | None:
    # As a write, so that a host that no longer merges is stopped before the forge hears of it.
    with lane.write() as tx:
        if tx.merges.get(entry.id).state != "queued":
            return "it has left the queue"
        if tx.requests.find(run=entry.run, topic="checkout", state="answered", delivered=False):
            return "its lane has an answer to read"
        return hold_on(tx, entry.work)


def _confirm(lane: Lane, entry: MergeRecord) -> None:
    """This host may have slept since the gate, while others went on."""
    if hold := _hold(lane, entry):
        raise Waiting(hold)


def _record(tx: Transaction, lane: Lane, entry: MergeRecord, outcome: Outcome) -> str:
    if isinstance(outcome, Merged):
        merges.land(tx, entry.work, outcome.commit, found=False)
        return f"merged as {outcome.commit[:8]}"
    if entry.state != "queued":
        if entry.enqueued and not isinstance(outcome, Enqueued):
            forge_queue.record_left_behind(tx, lane, entry)
        return "left the queue"
    if isinstance(outcome, Enqueued):
        outcome = forge_queue.record_enqueued(tx, entry)
    if isinstance(outcome, Obstructed):
        _ask_to_clear(tx, lane, entry, outcome.reason)
    else:
        withdraw(tx, "something else comes first", run=entry.run, topic="checkout")
    if isinstance(outcome, Failure):
        merges.refuse(tx, entry, outcome)
        return f"refused: {one_line(outcome.message)}"
    merges.hold(tx, entry, outcome.reason)
    give_up_turn(tx, entry.run)
    return f"held: {one_line(str(outcome.reason))}"


def _ask_to_clear(tx: Transaction, lane: Lane, entry: MergeRecord, obstacle: str) -> None:
    way_out = "Commit, move or stash what is yours."
    if tx.works.get(entry.work).outside == "integration":
        way_out = "Move or stash what is yours. An edit of the plan that you commit would conflict with its ticks."
    text = plain(
        f"{lane.run.name} is ready to merge, but your checkout is in the way.\n{obstacle}\n"
        f"{way_out} The merge is tried again by itself, or at once if you answer retry."
    )
    earlier = tx.requests.all(run=entry.run, topic="checkout")
    if not (earlier and earlier[-1].state == "open" and earlier[-1].text == text):
        withdraw(tx, "something else is in the way now", run=entry.run, topic="checkout")
        key = f"{entry.run}/checkout/{len(earlier)}"
        raise_request(tx, about_run(tx, lane.run), key, "failure", "checkout", text, options=("retry", "abandon"))
