"""Keeping a lane's branch and its copy on a hosted forge together, without the agent."""

from dataclasses import replace

from ..adapters.forges.protocol import Inspection
from ..adapters.forges.remote import Remote
from ..core.gate import moved
from ..core.outcomes import Failed, Waiting, failed
from ..journal import pulls
from .custody import leave_lane_alone
from .handed_in import forge_of, pull_of
from .hosting import connect
from .lane import Lane
from .programs import inherited

MAX_UPDATES = 100


async def push(lane: Lane, remote: Remote, commit: str, over: str | None) -> None:
    if not await remote.push(lane.branch, commit, over):
        raise Waiting("someone has just pushed to its branch", until=lane.now + 5)


async def merge_in_base(lane: Lane, foreseen: Inspection) -> None:
    """For a merge that is clean, which an approval of the old head therefore covers."""
    work, base = lane.work, lane.board.base
    if (updates := lane.recall("updates") or 0) >= MAX_UPDATES:
        raise failed("error", f"{base} was merged in {MAX_UPDATES} times, and the work has still not landed.", "person")
    if work.lane:
        await leave_lane_alone(lane)
    git = lane.worktree.git if work.lane else lane.checkout.git
    parents = [str(work.head), foreseen.base_tip]
    commit = await git.commit_tree(
        foreseen.tree, parents, f"Merge {base} into {lane.branch}", sign=lane.config.lanes.sign
    )
    # Pushed first: after a crash, it is followed like anyone else's push.
    await push(lane, (await connect(lane.services, lane.run.project)).remote, commit, work.head)
    lane.note("updates", updates + 1)
    await follow(lane, commit)
    lane.tell(f"updated/{commit}", "pr.updated", f"{base} is merged into its branch, which is now at {commit[:8]}")


async def follow(lane: Lane, theirs: str) -> None:
    """Go on from what was pushed to the lane's branch. Anything but the base, merged in cleanly, is verified first."""
    work, git = lane.work, lane.checkout.git
    if work.lane is None:
        await git.run("update-ref", f"refs/heads/{lane.branch}", theirs)
    else:
        await leave_lane_alone(lane)
        again = await take_in_pushed(lane, theirs)
        if await git.tip(lane.branch) != theirs or not await forge_of(lane).covers(
            str(work.head), pull_of(lane, theirs)
        ):
            raise again
    with lane.write() as tx:
        tx.works.update(work.id, head=theirs, verified=work.verified and theirs)
        for record in tx.pulls.all(work=work.id):
            pulls.attach(tx, lane.run.project, work.id, record.shown, theirs)


async def take_in_pushed(lane: Lane, theirs: str) -> Failed:
    """Returns the failure that has the result verified. Nobody's commit is ever pushed away."""
    # Its hooks may be the lane's own files, so they see no more than the lane does.
    git = await replace(lane.worktree.git, env=inherited(lane)).as_author()
    if await git.current_branch() == lane.branch and not await git.resolve("MERGE_HEAD"):
        options = ["--quiet", "--no-edit", "--ff", "--no-squash", "--no-autostash", "--no-verify"]
        if (await git.run("merge", *options, theirs, ok=None)).returncode == 0:
            return Failed(moved(str(lane.work.head)))
        await git.run("merge", "--abort", ok=None)
    raise failed(
        "error",
        f"Someone has pushed {theirs[:8]} to {lane.branch}, and git cannot merge that into the lane's worktree. "
        f"Run `git merge {theirs[:12]}` in {lane.worktree.path}, then answer retry.",
        "person",
    )
