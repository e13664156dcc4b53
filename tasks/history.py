"""Keeping what a repair has taken out of the files out of the lane's history too."""

from ..adapters.changes import Changes
from ..adapters.checking import content_rules
from .lane import Lane
from .remarks import leave_remarks


async def fit_to_publish(lane: Lane, fork: str, head: str) -> str:
    """`head`, which has passed the rules. If a commit before it breaks them, all that are not pushed yet become one."""
    git, work = lane.worktree.git, lane.work
    base = await git.tip(lane.board.base_ref)
    own = [commit for commit in (work.head, work.start) if commit]
    listing = await git.text("rev-list", "--boundary", head, "--not", "--remotes", base, *own, "--")
    commits = [line for line in listing.split() if not line.startswith("-")]
    if not (refused := [commit for commit in commits if commit != head and await _is_refused(lane, fork, commit)]):
        return head
    boundary = [line[1:] for line in listing.split() if line.startswith("-")]
    parents = sorted((await git.text("merge-base", "--independent", *boundary)).split(), key=lambda id: id not in own)
    folded = await git.commit_tree(f"{head}^{{tree}}", parents, work.message, sign=True)
    await git.run("update-ref", kept := f"refs/laneherd/folded/{head}", head)
    # If the branch has moved, it is not at the commit that is verified, and so gets verified again.
    await git.run("update-ref", f"refs/heads/{lane.branch}", folded, head, ok=None)
    lane.note("head", folded)
    text = (
        f"Its unpushed commits are now one, since {refused[-1][:8]} must not be published; the old ones are at {kept}"
    )
    leave_remarks(lane, "History", [text])
    return folded


async def _is_refused(lane: Lane, fork: str, commit: str) -> bool:
    git = lane.worktree.git
    # Of a merge, only the files that are as in none of its parents.
    touched = set(await git.names("diff-tree", "-r", "-c", "-z", "--root", "--name-only", "--no-commit-id", commit))
    paths = [path for path in await git.changed(fork, commit) if path in touched]
    changes = await Changes.committed(git, fork, commit, paths)
    rules = await content_rules(lane.checkout, lane.config, changes, lane.work.definition.writes, in_lane=True)
    return any(rule.faults for rule in rules) or not (await lane.worktree.copied()).isdisjoint(changes.present)
