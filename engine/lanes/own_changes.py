"""The change that a piece of work makes, as the rules and the flags read it."""

from ...adapters.git.changes import Changes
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
