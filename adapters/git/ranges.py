"""Questions about ranges of commits, and about many commits in a fixed number of calls."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from . import merging
from .runner import Git

MAX_COMMITS = 1000


@dataclass(frozen=True)
class Commit:
    id: str
    parents: list[str]
    author: str
    time: float
    subject: str


async def commits_between(git: Git, old: str, new: str) -> list[Commit]:
    """Oldest first, along the first parents. Of more than MAX_COMMITS, the latest."""
    options = ("-z", "--first-parent", "--no-show-signature", f"--max-count={MAX_COMMITS}")
    entries = await git.names("log", *options, "--format=%H%n%P%n%an%n%ct%n%s", f"{old}..{new}", "--")
    fields = (entry.split("\n", 4) for entry in reversed(entries))
    return [Commit(id, parents.split(), author, float(time), subject) for id, parents, author, time, subject in fields]


async def start_of_own_change(git: Git, commit: Commit, base: str) -> str | None:
    """The commit or tree to compare it with. Of a merge that takes in `base`, only what git would not have done by
    itself is its own, and None says that there is no such thing."""
    if len(commit.parents) == 2 and await git.is_ancestor(commit.parents[1], base):
        tree = (await merging.merge(git, commit.parents[0], merging.Change(commit.parents[1], None, ""))).tree
        return None if tree == await git.resolve(f"{commit.id}^{{tree}}") else tree
    return commit.parents[0] if commit.parents else await git.text("mktree")


async def resolve_all(git: Git, names: Sequence[str]) -> list[str | None]:
    """None for a name that leads nowhere."""
    if not names:
        return []
    found = await git.text("cat-file", "--batch-check=%(objectname)", input="\n".join([*names, ""]).encode())
    return [None if " " in line else line for line in found.split("\n")]


async def sizes_between(git: Git, trees: Iterable[tuple[str, str]]) -> dict[tuple[str, str], tuple[int, int, int]]:
    """For each pair of trees: the changed files, the added lines and the removed lines."""
    sizes: dict[tuple[str, str], tuple[int, int, int]] = dict.fromkeys(trees, (0, 0, 0))
    if not sizes:
        return sizes
    asked = "".join(f"{old} {new}\n" for old, new in sizes).encode()
    pair = ("", "")
    for line in (await git.text("diff-tree", "--stdin", "-r", "-M", "--numstat", input=asked)).split("\n"):
        if "\t" in line:
            # A binary file has dashes.
            more, fewer = (int(count) if count.isdigit() else 0 for count in line.split("\t")[:2])
            files, added, removed = sizes[pair]
            sizes[pair] = files + 1, added + more, removed + fewer
        else:
            old, _, new = line.partition(" ")
            pair = old, new
    return sizes


async def in_order_of_history(git: Git, commits: Sequence[str]) -> dict[str, int]:
    """The place of each, from the oldest. Empty if they share no history."""
    if not (commits and (oldest := await git.text("merge-base", "--octopus", *commits, ok=(0, 1)))):
        return {}
    later = await git.text("rev-list", "--topo-order", "--reverse", *commits, f"^{oldest}")
    wanted = set(commits)
    return {commit: place for place, commit in enumerate(each for each in [oldest, *later.split()] if each in wanted)}
