"""The change that a piece of work makes, as the rules and the flags read it."""

from ...adapters.git.changes import Changes
from ...adapters.project.boards import plan_at
from ...core.plans.plan import Plan
from ..steps.lane import Lane


async def own_changes(lane: Lane, head: str) -> Changes:
    git, work = lane.checkout.git, lane.work
    reader = lane.worktree.git if work.worktree and lane.worktree_at(lane.directory).exists else git
    fork = await lane.fork(head)
    changed = await git.changed(fork, head)
    if not work.carries or fork == work.start:
        return await Changes.committed(reader, fork, head, changed)
    # If the lane took in the base branch before the plan got there, the plan's files look like its own.
    carried = await git.changed_blobs(f"{work.carries}^", work.carries)
    untouched = carried.keys() - await git.changed(str(work.start), head)
    changes = await Changes.committed(reader, fork, head, [path for path in changed if path not in untouched])
    return changes.after(carried)


async def staged_draft(lane: Lane) -> tuple[str, str]:
    """The tree that its worktree has staged, and the commit that this would make. No branch moves."""
    git = lane.worktree.git
    parents = [await git.tip(lane.branch), *filter(None, [await git.resolve("MERGE_HEAD")])]
    tree = await git.text("write-tree")
    return tree, await git.commit_tree(tree, parents, "")


async def plan_before(lane: Lane, fork: str) -> Plan | None:
    """Without the work's own change. A plan that has yet to reach the base branch is only where the work began."""
    git, work = lane.checkout.git, lane.work
    return await plan_at(git, fork, work.definition.plan) or await plan_at(git, str(work.start), work.definition.plan)
