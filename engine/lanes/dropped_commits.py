"""Commits that a piece of work has from its base branch, and that have left that branch since."""

from ...adapters.git import reflogs
from ..steps.lane import Lane


async def dropped_in(lane: Lane, head: str) -> list[str]:
    """The newest comes first."""
    work, git = lane.work, lane.checkout.git
    if not work.dropped:
        return []
    tip = await lane.base_tip()
    lines = (await git.text("rev-list", "--topo-order", "--reverse", "--parents", f"{tip}..{head}")).splitlines()
    # Its own commits may have been on the base branch too, by a merge that was taken back.
    own = set[str | None]() if work.outside else {work.head, work.verified}
    own |= await reflogs.made_on(git, lane.branch, work.worktree) if work.lane else set()
    found: list[str] = []
    for commit, *parents in map(str.split, lines):
        if own.intersection([commit, *parents]):
            own.add(commit)
        elif commit in work.dropped:
            found.insert(0, commit)
    return found
