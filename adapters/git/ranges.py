"""Questions about many commits at once, each in a fixed number of calls."""

from collections.abc import Iterable, Sequence

from .runner import Git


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
