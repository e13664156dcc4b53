"""lane.revert."""

from pydantic import BaseModel, Field

from ..adapters.git import merging
from ..adapters.git.reverts import Landed, commit_before
from ..adapters.git.take_out import taken_back
from ..core.pipelines.outcomes import failed
from ..engine.steps.lane import Lane
from ..engine.steps.registry import NoArguments, step


class Reverted(BaseModel):
    conflicts: list[str] = Field(description="The files that have conflict markers")


@step("lane.revert")
async def revert(args: NoArguments, lane: Lane) -> Reverted:
    """Commit the revert of the work that `drop` or `redo` has named, with markers where it conflicts."""
    work, git = lane.work, lane.worktree.git
    if not (work.sorting and work.sorting.reverts):
        raise failed("error", "This work reverts nothing: the step is for laneherd drop and redo.", "person")
    # A branch that has moved has the revert, from before a crash or from an earlier run.
    if (start := str(work.start)) == await git.tip(lane.branch):
        tree = f"{start}^{{tree}}"
        with lane.read() as tx:
            merged = [each for each in map(tx.works.get, work.sorting.reverts) if each.is_leaving]
        for each in merged:
            commit, row = str(each.merged_as), each.definition
            before = await commit_before(git, Landed(commit, merging.Change(str(each.head), each.start, row.plan)))
            merge = await taken_back(git, tree, commit, before, [row])
            tree = await merging.with_every_conflict_marked(git, merge, start, before)
        commit = await git.commit_tree(tree, [start], work.message, sign=lane.config.lanes.sign)
        async with lane.worktree.rewrites.out_of_the_way(commit):
            await git.run("reset", "--quiet", "--keep", commit)
    return Reverted(conflicts=await merging.unresolved(git, start, await git.tip(lane.branch)))
