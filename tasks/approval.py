"""lane.approve."""

from ..adapters import merging
from ..core.fields import Format
from ..core.gate import Stage, asks
from ..core.handing_in import approval_text
from ..core.outcomes import Failed, Failure, abandoned
from ..core.standing import Pending
from ..core.text import one_line, quoted
from ..journal import schema
from ..journal.records import OFF_THE_BOARD
from ..journal.requests import withdraw
from .awaiting import look
from .call import waiting_for
from .handed_in import forge_of, head_to_publish, is_merged, pull_of, unmoved_pull
from .lane import Lane
from .registry import step
from .repairing import for_the_agent

_DIFF_FILES = 40


class ApproveArgs(Format):
    at: Stage


@step("lane.approve")
async def approve(args: ApproveArgs, lane: Lane) -> None:
    """Wait for the owner's approval, where the policy asks for one at this stage. A rejection fails with its reason."""
    await obtain_approval(lane, args.at)


async def obtain_approval(lane: Lane, stage: Stage) -> None:
    if lane.work.state == "merged" or (stage == "merge" and await is_merged(lane)):
        return
    # Feedback, a red check or a conflict that arrives meanwhile is repaired first.
    standing = (await look(lane))[0] if stage == "merge" and lane.pull else None
    try:
        head = await head_to_publish(lane) if stage == "publish" else (await unmoved_pull(lane)).change.head
    except Failed:
        _withdraw(lane, "a new commit supersedes it")
        raise
    if not await needs_approval(lane, stage) or await is_approved(lane, stage, head):
        _withdraw(lane, "the policy no longer asks for it")
        return
    lane.doing("waiting", "waits for an approval")
    with lane.write() as tx:
        withdraw(tx, "a new commit supersedes it", schema.requests.c.head != head, run=lane.run.id, topic=stage)
    request = lane.request(f"approval/{head}", "approval", stage, await _question(lane, stage, head), head=head)
    if request.state == "open":
        waiting = waiting_for(request)
        waiting.until = standing.until if isinstance(standing, Pending) else None
        raise waiting
    if request.state == "withdrawn":
        raise Failed(Failure(kind="moved", message=f"The approval was withdrawn: {request.answer}.", remedy="again"))
    if request.state == "rejected" and lane.work.lane is None:
        raise abandoned(f"rejected: {request.answer}")
    if request.state == "rejected":
        raise for_the_agent(lane, "rejected", f"Your work was rejected. The reason, quoted:\n{quoted(request.answer)}")


async def needs_approval(lane: Lane, stage: Stage) -> bool:
    work = lane.work
    # No policy covers an edit to the plan that was saved after the owner's `start`.
    if work.lane is None and work.key != lane.board.started_with:
        return stage == "merge" or lane.config.approval == "publish"
    checked = lane.config.is_checked(lane.board.hosted)
    return asks(lane.config.approval, stage, checked) or (stage == "merge" and await _doubt(lane) is not None)


async def _doubt(lane: Lane) -> str | None:
    """Why the owner may not want this merged, whatever the policy says."""
    git, work = lane.checkout.git, lane.work
    if work.lane and work.position == OFF_THE_BOARD:
        return "Its row is no longer on the board."
    if work.lane and work.carries and work.head:
        tip, plan = (
            await git.tip(lane.board.base_ref),
            merging.Change(work.carries, f"{work.carries}^", work.definition.plan),
        )
        fork, _ = await merging.own_diff(git, tip, lane.change(work.head))
        if fork != work.start and not await merging.merged_as(git, tip, plan):
            return "It carries a version of the plan that has not reached the base branch."
    return None


async def is_approved(lane: Lane, stage: Stage, head: str) -> bool:
    with lane.read() as tx:
        approvals = tx.requests.all(run=lane.run.id, topic=("publish", "merge"), state="approved")
    if stage == "publish":
        return bool(approvals)
    forge, pull = forge_of(lane), pull_of(lane, head)
    return any([await forge.covers(approval.head, pull) for approval in approvals if approval.head])


def _withdraw(lane: Lane, reason: str) -> None:
    with lane.write() as tx:
        withdraw(tx, reason, run=lane.run.id, topic=("publish", "merge"))


async def _question(lane: Lane, stage: Stage, head: str) -> str:
    git, work, base = lane.checkout.git, lane.work, lane.board.base
    if work.lane:
        old, _ = await merging.own_diff(git, await git.tip(lane.board.base_ref), lane.change(head))
        verb = "Merge" if stage == "merge" else "Publish"
        question = f"{verb} {work.definition.title} ({head[:8]}) {'into' if stage == 'merge' else 'for'} {base}?"
        question += f" {doubt}" if (doubt := await _doubt(lane)) else ""
        unchecked = "none have run" if lane.config.commands.checks else "none: the project has no commands"
    else:
        old = await git.fork_point(await git.tip(lane.board.base_ref), head)
        question = f"Commit the plan ({head[:8]}) to {base}? Lanes work meanwhile, and merge after it."
        unchecked = "none: only the plan's own files change"
    diff = await git.text("-c", "core.quotePath=false", "diff", "--no-color", "--stat=76",
                          f"--stat-count={_DIFF_FILES}", old, head)  # fmt: skip
    shown = record.shown if (record := lane.pull) and record.shown.head == head else None
    theirs = [f"{one_line(check.name)} is {check.result} on the forge" for check in shown.checks] if shown else []
    text = approval_text(question, diff, [*map(str, work.checks), *theirs[:_DIFF_FILES]], unchecked, work.message)
    return f"{text}\nThe whole diff: git diff {old[:12]} {head[:12]}" + (f"\n{shown.url}" if shown else "")
