"""Moving the base branch forward. Where it is checked out, that checkout is fast-forwarded and loses nothing."""

from ..core.text import listed, quoted
from .git import Git, GitError


async def advance(git: Git, branch: str, old: str, new: str) -> str | None:
    """Move `branch` from `old` to its child `new`. Returns what stands in the way, if something does."""
    holder = next((worktree.path for worktree in await git.worktrees() if worktree.branch == branch), None)
    try:
        if holder is None:
            # Unlike update-ref, this refuses a branch that is being rebased or bisected.
            await git.run("fetch", "--quiet", "--no-write-fetch-head", "--no-recurse-submodules", ".",
                          f"{new}:refs/heads/{branch}")  # fmt: skip
            return None
        checkout = git.at(holder)
        identical, different = await _own_versions(checkout, old, new)
        if different:
            return (
                f"These files in {holder} have uncommitted content that the merge would overwrite:\n{listed(different)}"
            )
        # Staged, a file that already has the incoming content is no obstacle to git either.
        await checkout.on_paths("add", "--force", paths=identical)
        await checkout.run("merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash", "--no-overwrite-ignore",
                           "--no-verify-signatures", new)  # fmt: skip
    except GitError as error:
        return f"git will not move {branch}. Its output, quoted:\n{quoted(error.output, 1500)}"
    return None


async def _own_versions(checkout: Git, old: str, new: str) -> tuple[list[str], list[str]]:
    """Of the incoming files, those that the owner has a version of: the same as the incoming one, and not."""
    staged = set(await checkout.names("diff-index", "--cached", "-z", "--name-only", old))
    identical: list[str] = []
    different: list[str] = []
    for path in await checkout.changed(old, new):
        file = checkout.cwd / path
        if not file.is_file() or file.is_symlink():
            continue
        content = await checkout.text("hash-object", "--", path)
        if content == await checkout.resolve(f"{old}:{path}"):
            continue
        versions = {content, await checkout.resolve(f":0:{path}")} if path in staged else {content}
        (identical if versions == {await checkout.resolve(f"{new}:{path}")} else different).append(path)
    return identical, different
