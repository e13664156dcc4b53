"""Folds a lane's unpushed commits into one, so that what a repair has removed is not in its history."""

from collections.abc import Sequence

from ...adapters.git.changes import Changes
from ...adapters.project.rules import content_rules, terms_for
from ...core.checks.file_rules import without_terms
from ..steps.lane import Lane
from .commit_hooks import hooks_of
from .stash_guard import stashed_files
from .warnings import leave_remarks


async def fit_to_publish(lane: Lane, changes: Changes, head: str) -> str:
    """`head`, which has passed the rules. If a commit before it breaks them, or a message must not be pushed, all
    that are not pushed yet become one."""
    if terms := terms_for(lane.config, changes.paths):
        message = without_terms(terms, lane.work.message)
        with lane.write() as tx:
            tx.works.update(lane.run.work, message=message)
    git, work = lane.worktree.git, lane.work
    base = await lane.base_tip()
    own = [commit for commit in (work.head, work.start) if commit]
    listing = await git.text("rev-list", "--boundary", head, "--not", "--remotes", base, *own, "--")
    commits = [line for line in listing.split() if not line.startswith("-")]
    refused = [commit for commit in commits if commit != head and await _is_refused(lane, changes.fork, commit)]
    if lane.board.hosted and not refused:
        refused = await _with_unfit_messages(lane, commits, terms)
    if not refused:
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


async def _with_unfit_messages(lane: Lane, commits: Sequence[str], terms: Sequence[str]) -> list[str]:
    """Those with a private term, those that the hooks may never have seen, since laneherd did not make them, and
    those that lack their signature, since the sandbox hides the key."""
    git, ours, has_hooks = lane.checkout.git, lane.work.message.split(), await hooks_of(lane)
    found: list[str] = []
    signs = commits and lane.config.lanes.sign and await git.signs_commits()
    for commit in commits if signs else ():
        if "\ngpgsig" not in (await git.text("cat-file", "commit", commit)).partition("\n\n")[0]:
            found.append(commit)
    for commit in commits if terms or has_hooks else ():
        shown = await git.text("log", "-1", "--no-show-signature", "--format=%P%n%B", commit)
        parents, _, message = shown.partition("\n")
        is_unchecked = has_hooks and " " not in parents and message.split() != ours
        if is_unchecked or without_terms(terms, message) != message:
            found.append(commit)
    return found


async def _is_refused(lane: Lane, fork: str, commit: str) -> bool:
    if await stashed_files(lane, fork, commit):
        return True
    git = lane.worktree.git
    # Of a merge, only the files that are as in none of its parents.
    touched = set(await git.names("diff-tree", "-r", "-c", "-z", "--root", "--name-only", "--no-commit-id", commit))
    paths = [path for path in await git.changed(fork, commit) if path in touched]
    changes = await Changes.committed(git, fork, commit, paths)
    rules = await content_rules(lane.config, changes, lane.work.definition.writes)
    return any(rule.faults for rule in rules) or not lane.worktree.copied().isdisjoint(changes.present)
