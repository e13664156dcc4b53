"""pr.publish and pr.wait."""

from functools import partial

from pydantic import BaseModel, Field

from ..adapters import merging
from ..adapters.forges.local import LocalForge
from ..adapters.forges.protocol import Forge, PullRequest
from ..core.checks import Check
from ..core.gate import check_failure, moved
from ..core.outcomes import Failed, Failure, failed
from ..journal.runs import mark_merged
from .commands import run_on_test_merge
from .lane import Lane
from .registry import NoArguments, step
from .repairing import for_the_agent, take_in_base


class Published(BaseModel):
    branch: str
    head: str = Field(description="The commit that was handed in")


class Checked(BaseModel):
    checks: tuple[Check, ...] = Field(description="The commands that ran on the test merge")


@step("pr.publish")
async def publish(args: NoArguments, lane: Lane) -> Published:
    """Hand in the head of the lane's branch. On the local forge that records it, and pushes nothing."""
    if (work := lane.work).state == "merged":
        return Published(branch=lane.branch, head=str(work.head))
    git = lane.checkout.git
    head = await head_to_publish(lane)
    if work.lane and not await git.changed(
        *await merging.own_diff(git, await git.tip(lane.board.base), lane.change(head))
    ):
        raise for_the_agent(lane, "empty", "Nothing is committed on the lane's branch, so there is nothing to merge.")
    with lane.write() as tx:
        tx.works.update(work.id, head=head)
    if work.lane:
        lane.tell("published", "pr.published", f"{work.definition.title} is handed in at {head[:8]}")
    return Published(branch=lane.branch, head=head)


@step("pr.wait")
async def wait(args: NoArguments, lane: Lane) -> Checked:
    """Wait for the checks, and fail on a red one or a conflict. The local forge runs the commands on a test merge."""
    lane.doing("waiting", "its test merge is being checked")
    if await is_merged(lane):
        return Checked(checks=lane.work.checks)
    pull = await unmoved_pull(lane)
    inspection = await forge_of(lane).inspect(pull)
    if failure := check_failure(inspection.conflicts, inspection.checks):
        raise await prepared_for_repair(lane, failure)
    with lane.write() as tx:
        tx.works.update(lane.run.work, checks=inspection.checks)
    return Checked(checks=inspection.checks)


def forge_of(lane: Lane) -> Forge:
    return LocalForge(lane.checkout.git, partial(run_on_test_merge, lane))


def pull_of(lane: Lane, head: str | None = None) -> PullRequest:
    work, board = lane.work, lane.board
    if (head := head or work.head) is None:
        raise failed("error", "Nothing is handed in: pr.publish has to come first.", "person")
    return PullRequest(lane.change(head), lane.branch, board.base, work.message, lane.brings_plan)


async def head_to_publish(lane: Lane) -> str:
    """A commit that arrived after the branch was verified has to be verified too."""
    head, verified = await lane.checkout.git.tip(lane.branch), lane.work.verified
    if verified and verified != head:
        raise Failed(moved(verified))
    return head


async def unmoved_pull(lane: Lane) -> PullRequest:
    pull = pull_of(lane)
    if await forge_of(lane).head(pull) != pull.change.head:
        raise Failed(moved(pull.change.head))
    return pull


async def is_merged(lane: Lane) -> bool:
    """By the queue, or by hand."""
    work = lane.work
    if work.state != "merged" and work.head and (commit := await forge_of(lane).merged_as(pull_of(lane))):
        with lane.write() as tx:
            mark_merged(tx, work.id, commit, f"is found merged into {tx.boards.get(work.board).base}")
    return lane.work.state == "merged"


async def prepared_for_repair(lane: Lane, failure: Failure) -> Failed:
    """The agent can repair what happens on the base branch only once its worktree has that too."""
    if failure.remedy != "repair" or lane.work.lane is None:
        return Failed(failure)
    taken = await take_in_base(lane, pull_of(lane).change.head)
    return for_the_agent(lane, failure.kind, "\n\n".join(filter(None, [failure.message, taken and taken.note])))
