"""The stash that all worktrees of a repository share: reading it, mending it, and finding its content elsewhere."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ...core.checks.stashes import StashEdit, holds_edit
from .runner import Git

MAX_FILES = 200
"""Of one stash, that are compared."""

Reader = Callable[[str], Awaitable[bytes | None]]


@dataclass(frozen=True)
class Stash:
    commit: str
    label: str
    subject: str
    time: str

    @property
    def branch(self) -> str:
        """On which it was made."""
        return self.subject.partition(": ")[0].removeprefix("WIP on ").removeprefix("On ")


async def stashes(git: Git) -> list[Stash]:
    """The oldest first."""
    if not await git.resolve("refs/stash"):
        return []
    options = ("-z", "--no-show-signature", "--format=%H%n%gs%n%s%n%ct", "--ignore-missing")
    entries = await git.names("log", "--walk-reflogs", *options, "refs/stash", "--", ok=(0, 128))
    return [Stash(*entry.split("\n")) for entry in reversed(entries)]


async def put_back(git: Git, order: Sequence[Stash], lost: Collection[Stash]) -> None:
    """`order` has all that have been seen, the oldest first. Git adds only on top, so what belongs above a lost
    one is stored again, and only then dropped below."""
    present = await stashes(git)
    wanted = [each for each in order if each in present or each in lost] + [e for e in present if e not in order]
    missing = [number for number, each in enumerate(wanted) if each not in present]
    above = wanted[missing[0] :] if missing else []
    for stash in above:
        dated = (await git.as_author()).with_env(GIT_COMMITTER_DATE=f"@{stash.time} +0000")
        await dated.run("stash", "store", "--quiet", f"--message={stash.label}", stash.commit)
    for stash in above:
        if (present := await stashes(git)).count(stash) > 1:
            await git.run("stash", "drop", "--quiet", f"stash@{{{len(present) - 1 - present.index(stash)}}}")


async def found_in(
    git: Git, stash: str, start: str, read: Reader, only: Collection[str] | None = None
) -> dict[str, bool]:
    """For each file of the stash, whether it has got the stash's edit since the commit `start`. If `only` is given,
    no other file has changed."""
    sources = dict.fromkeys(await git.changed(f"{stash}^", stash), stash)
    if untracked := await git.resolve(f"{stash}^3"):
        sources |= dict.fromkeys(await git.names("ls-tree", "-r", "-z", "--name-only", untracked), untracked)
    if only is not None and sources.keys().isdisjoint(only):
        return {}
    found: dict[str, bool] = {}
    for path in sorted(sources, key=lambda path: path not in (only or ()))[:MAX_FILES]:
        edit = StashEdit(await git.file(f"{stash}^", path) or b"", await git.file(sources[path], path) or b"")
        if (holds := holds_edit(edit, await git.file(start, path) or b"", await read(path) or b"")) is not None:
            found[path] = holds
    return found


def in_commit(git: Git, commit: str) -> Reader:
    return partial(git.file, commit)


def on_disk(directory: Path) -> Reader:
    async def read(path: str) -> bytes | None:
        return (directory / path).read_bytes() if (directory / path).is_file() else None

    return read
