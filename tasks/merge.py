"""merge.wait."""

from pydantic import BaseModel, Field

from ..core.outcomes import Waiting, abandoned
from ..journal.records import MergeRecord
from .approval import obtain_approval
from .lane import Lane
from .pull_request import prepared_for_repair, pull_of
from .registry import NoArguments, step

QUEUED = "in the merge queue"


class Merged(BaseModel):
    commit: str = Field(description="On the base branch")


@step("merge.wait")
async def wait(args: NoArguments, lane: Lane) -> Merged:
    """Queue the head that was handed in, and return once it is merged. The queue's refusal is this step's failure."""
    key = f"{lane.run.id}/{lane.key}"
    with lane.read() as tx:
        entry = tx.merges.find(key=key)
    if entry is None:
        await obtain_approval(lane, "merge")
        head = pull_of(lane).change.head
        with lane.write() as tx:
            if (work := tx.works.get(lane.run.work)).state != "merged":
                entry = tx.merges.add(
                    MergeRecord(key=key, project=lane.run.project, run=lane.run.id, work=work.id, head=head)
                )
                tx.runs.update(lane.run.id, activity="merging", reason=QUEUED)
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
