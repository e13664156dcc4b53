"""merge.wait."""

from pydantic import BaseModel, Field

from ..core.checks.flags import flag_lines
from ..core.merge.gate import RED_BASE, TANGLED, UNREADY
from ..core.pipelines.outcomes import Waiting, abandoned, failed
from ..core.recap.text import recap_in_a_message
from ..engine.forge.published import is_merged, pull_of, unmoved_pull
from ..engine.forge.stacked_pulls import delete_merged_branch
from ..engine.forge.wait import give_up_turn, meanwhile, until_ready
from ..engine.lanes.blame import behind_a_red_base
from ..engine.lanes.footing import what_it_stands_on
from ..engine.lanes.machine_faults import require_a_sound_machine
from ..engine.lanes.other_hosts import fetch_base
from ..engine.lanes.rebuild import require_current_base
from ..engine.lanes.recap import recap_for_landing
from ..engine.lanes.repairs import prepared_for_repair, take_in_base
from ..engine.merge.approval import is_approved, obtain_approval
from ..engine.merge.merge_race import check_what_landed
from ..engine.merge.stacked import heed_below
from ..engine.steps.call import LOOK_AGAIN
from ..engine.steps.lane import Lane
from ..engine.steps.registry import NoArguments, step
from ..journal import merges
from ..journal.closing_words import quoted_words
from ..journal.db.conditions import under
from ..journal.events import about_run
from ..journal.probes import expect_smoke_tests
from ..journal.records.merges import MergeRecord
from ..journal.requests import clear_notices, raise_notice
from ..journal.runs import UNSANDBOXED_MERGE

QUEUED = "in the merge queue"
MAX_ENTRIES = 50
PAUSE = 10
"""Before a head that the forge was not ready for is queued again."""


class MergeResult(BaseModel):
    commit: str = Field(description="On the base branch")


@step("merge.wait")
async def wait(args: NoArguments, lane: Lane) -> MergeResult:
    """Put the published commit in the merge queue, and wait for its merge. Fail if the queue refuses it."""
    if lane.setting.sandbox == bool(lane.recall_of_run(UNSANDBOXED_MERGE)):
        lane.note_for_run(UNSANDBOXED_MERGE, not lane.setting.sandbox)
    await heed_below(lane)
    entry = await _entry(lane)
    if (work := lane.work).state == "merged" or entry is None:
        await check_what_landed(lane)
        await _delete_pushed_branch(lane)
        if work.outside:
            with lane.write() as tx:
                expect_smoke_tests(tx, work, lane.config.watch.deploy)
        return MergeResult(commit=work.merged_as or await lane.base_tip())
    if entry.state == "withdrawn":
        lane.heed()
    if entry.failure and entry.failure.kind == RED_BASE:
        require_a_sound_machine(lane, work.red)
        raise behind_a_red_base(lane, ", ".join(check.name for check in work.red), entry.failure.message)
    if entry.failure:
        await fetch_base(lane, always=True)
        if entry.failure.kind == TANGLED and work.lane and (taken := await take_in_base(lane, entry.head)):
            raise failed(TANGLED, f"{entry.failure.message} {taken.note}", "again" if taken.clean else "repair")
        raise await prepared_for_repair(lane, entry.failure)
    until = await meanwhile(lane) if entry.state == "held" and not entry.enqueued else None
    with lane.write() as tx:
        for request in tx.requests.all(run=lane.run.id, topic="checkout", state="answered", delivered=False):
            if not request.answer.lower().startswith("retry"):
                raise abandoned(f"{request.decided_by} gave up the merge")
            tx.requests.update(request.id, delivered=True)
            merges.requeue(tx, entry)
        # No board looks after outside work, and the watcher wakes the lane when a forge's queue has dropped it.
        if work.outside or entry.enqueued:
            merges.requeue(tx, entry)
    raise Waiting(QUEUED, until=lane.now + LOOK_AGAIN if work.outside else until)


async def _delete_pushed_branch(lane: Lane) -> None:
    """Here, since the watcher may be the first to see the queue's merge, and only a step can wait out an outage."""
    with lane.read() as tx:
        was_queued = tx.merges.find(work=lane.run.work) is not None
    # No maintainer tidies up a fork.
    is_ours = was_queued or ((site := lane.site) and site.fork)
    if is_ours and lane.board.hosted and (work := lane.work).head and work.outside != "named":
        await delete_merged_branch(lane, work.head)


async def _entry(lane: Lane) -> MergeRecord | None:
    """None once it is merged. When the forge had moved on, the lane catches up and queues again, spending no retry."""
    stem = f"{lane.run.id}/{lane.key}"
    with lane.read() as tx:
        entries = tx.merges.all(key=under(stem))
    last = entries[-1] if entries else None
    if last and not (last.failure and last.failure.kind == UNREADY):
        return last
    await require_current_base(lane, lane.work.head)
    if lane.board.hosted:
        await until_ready(lane, to_merge=True)
    if lane.work.state == "merged":
        return None
    if lane.is_merged_by_people:
        await _wait_for_a_person(lane)
    if last and last.failure:
        if len(entries) >= MAX_ENTRIES:
            raise failed(
                "merge", f"The forge has put the merge off {MAX_ENTRIES} times: {last.failure.message}", "person"
            )
        until = lane.remember(f"pause/{last.id}", lambda tx: tx.now + PAUSE)
        if last.head == lane.work.head and lane.now < until:
            raise Waiting(f"is queued again shortly: {last.failure.message}", until=until)
    try:
        await obtain_approval(lane, "merge")
    except Waiting:
        give_up_turn(lane)
        raise
    head = pull_of(lane).change.head
    with lane.write() as tx:
        if (work := tx.works.get(lane.run.work)).state == "merged":
            return None
        tx.runs.update(lane.run.id, activity="merging", reason=QUEUED)
        return merges.enqueue(tx, f"{stem}#{len(entries)}", lane.run, work.id, head)


async def _wait_for_a_person(lane: Lane) -> None:
    """Who merges it by hand, or with `laneherd merge`."""
    if await is_merged(lane) or await is_approved(lane, "merge", head := (await unmoved_pull(lane)).change.head):
        return
    give_up_turn(lane)
    record, reason = lane.pull, "is ready, and waits for a person to merge it (merge.by)"
    how = f"{record.shown.url}, or laneherd merge {record.number}" if record else f"laneherd merge {lane.branch}"
    if record and lane.is_guest:
        reason, how = "is ready, and waits for a maintainer to merge it", record.shown.url
    text, stem = f"{lane.work.definition.title} at {head[:8]} {reason}\n{how}", f"{lane.run.id}/{lane.key}#person"
    text = "\n".join([text, *what_it_stands_on(lane)])
    flags = [f"Flags:\n{flag_lines(lane.work.flags)}"] if lane.work.flags else []
    recap = await recap_for_landing(lane)
    with lane.write() as tx:
        text = "\n".join([text, *([recap_in_a_message(recap)] if recap else [*flags, *quoted_words(tx, lane.run.id)])])
        raise_notice(tx, about_run(tx, lane.run), f"{stem}/{head}", "pr.waiting", text)
        clear_notices(tx, stem, keep=f"{stem}/{head}")
    lane.doing("waiting", reason)
    raise Waiting(reason, held=True, until=None if record else lane.now + LOOK_AGAIN)
