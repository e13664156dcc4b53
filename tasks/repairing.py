"""Getting a lane ready for a repair."""

from dataclasses import dataclass

from ..adapters import merging
from ..core.outcomes import Failed, failed
from .lane import Lane


@dataclass(frozen=True)
class TakenIn:
    clean: bool
    note: str


def for_the_agent(lane: Lane, kind: str, what: str) -> Failed:
    """A failure whose message stands on its own, since a `command` agent remembers nothing."""
    work = lane.work.definition
    return failed(
        kind, f"{what}\n\nPut this right, for {work.title} of {work.plan}. laneherd commits when you end your turn."
    )


async def take_in_base(lane: Lane, head: str) -> TakenIn | None:
    """Merge the base branch into the worktree, conflict markers included. None when there is nothing to take."""
    git, base, change = lane.worktree.git, lane.board.base, lane.change(head)
    tip = await git.tip(base)
    if await git.is_ancestor(tip, head) or await git.current_branch() != lane.branch:
        return None
    onto = tip if lane.brings_plan else await merging.taking_start_as_merged(git, tip, change)
    merge = await merging.merge(git, onto, change)
    tree = await merging.with_every_conflict_marked(git, merge, tip, head)
    if tree == await git.resolve(f"{head}^{{tree}}"):
        return None
    commit = await git.commit_tree(tree, [head, tip], f"Merge {base} into {lane.branch}")
    if (await git.run("merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", commit, ok=None)).returncode:
        return TakenIn(False, f"Merge the branch {base} into your branch first.")
    note = f"The branch {base} is now merged into your worktree."
    if merge.conflicts:
        note += f" Resolve the conflict markers: {base}'s side comes first in each, then yours."
        note += f" A conflict that can have no markers is described in a file that ends in {merging.NOTE}."
    return TakenIn(not merge.conflicts, note)
