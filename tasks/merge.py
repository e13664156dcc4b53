"""merge.wait."""

from pydantic import BaseModel, Field

from ..core.gate import UNREADY
from ..core.outcomes import Waiting, abandoned, failed
from ..journal import schema
from ..journal.records import MergeRecord
from ..journal.transaction import under
from .approval import obtain_approval
from .awaiting import until_ready
from .handed_in import pull_of
from .lane import Lane
from .registry import NoArguments, step
from .repairing import prepared_for_repair

QUEUED = "in the merge queue"
MAX_ENTRIES = 50
PAUSE = 10
"""Before a head that the forge was not ready for is queued again."""


class Merged(BaseModel):
    commit: str = Field(description="On the base branch")


@step("merge.wait")
async def wait(args: NoArguments, lane: Lane) -> Merged:
    """Queue the head that was handed in, and return once it is merged. The queue's refusal is this step's failure."""
    entry = await _entry(lane)
    if (work := lane.work).state == "merged" or entry is None:
        return Merged(commit=str(work.merged_as))
    if entry.state == "withdrawn":
        lane.heed()
    if entry.failure:
        raise await prepared_for_repair(lane, entry.failure)
    with lane.write() as tx:
        for request in tx.requests.all(run=lane.run.id, topic="checkout", state="answered", delivered=False):
            if not request.answer.lower().startswith("retry"):
                raise abandoned(f"{request.decided_by} gave up the merge")
            tx.requests.update(request.id, delivered=True)
            if tx.merges.get(entry.id).state == "held":
                tx.merges.update(entry.id, state="queued")
    raise Waiting(QUEUED)


async def _entry(lane: Lane) -> MergeRecord | None:
    """None once it is merged. When the forge had moved on, the lane catches up and queues again, spending no retry."""
    stem = f"{lane.run.id}/{lane.key}"
    with lane.read() as tx:
        entries = tx.merges.all(under(schema.merges.c.key, stem))
    last = entries[-1] if entries else None
    if last and not (last.failure and last.failure.kind == UNREADY):
        return last
    if lane.board.hosted:
        await until_ready(lane)
    if lane.work.state == "merged":
        return None
    if last and last.failure:
        if len(entries) >= MAX_ENTRIES:
            raise failed(
                "merge", f"The forge has put the merge off {MAX_ENTRIES} times: {last.failure.message}", "person"
            )
        until = lane.remember(f"pause/{last.id}", lambda tx: tx.now + PAUSE)
        if last.head == lane.work.head and lane.now < until:
            raise Waiting(f"is queued again shortly: {last.failure.message}", until=until)
    await obtain_approval(lane, "merge")
    head = pull_of(lane).change.head
    with lane.write() as tx:
        if (work := tx.works.get(lane.run.work)).state == "merged":
            return None
        tx.runs.update(lane.run.id, activity="merging", reason=QUEUED)
        key = f"{stem}#{len(entries)}"
        return tx.merges.add(MergeRecord(key=key, project=lane.run.project, run=lane.run.id, work=work.id, head=head))
