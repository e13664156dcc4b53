"""The revert that `drop` and `redo` ask for. It takes the place of the agent's first turn in a lane's pipeline."""

from ...adapters.git import merging
from ...adapters.git.reverts import commit_before
from ...adapters.git.take_out import taken_back
from ..steps.lane import Lane
from .base_moves import landed


async def commit_revert(lane: Lane) -> None:
    """With markers where it conflicts. For any other work it does nothing."""
    work, git, start = lane.work, lane.worktree.git, str(lane.work.start)
    # A branch that has moved has the revert, from before a crash or from an earlier run.
    if not (work.sorting and work.sorting.reverts) or start != await git.tip(lane.branch):
        return
    with lane.read() as tx:
        merged = [each for each in map(tx.works.get, work.sorting.reverts) if each.is_leaving]
    tree = f"{start}^{{tree}}"
    for each in merged:
        before = await commit_before(git, landed(each))
        merge = await taken_back(git, tree, str(each.merged_as), before, [each.definition])
        tree = await merging.with_every_conflict_marked(git, merge, start, before)
    commit = await git.commit_tree(tree, [start], work.message, sign=lane.config.lanes.sign)
    async with lane.worktree.rewrites.out_of_the_way(commit):
        await git.run("reset", "--quiet", "--keep", commit)


async def is_settled_by_the_revert(lane: Lane, prompt: str) -> bool:
    """Whether the prompt is the brief of a revert that has no conflict, which needs no agent."""
    work, git = lane.work, lane.checkout.git
    if work.definition.errand != "revert" or prompt.strip() != work.brief.strip():
        return False
    return not await merging.unresolved(git, str(work.start), await git.tip(lane.branch))
