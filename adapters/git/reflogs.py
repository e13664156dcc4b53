"""What git's reflogs tell: where a branch has been, and which commits a lane has made itself."""

import re
from dataclasses import dataclass
from pathlib import Path

from .runner import Git

# Git never translates these.
_MAKES_A_COMMIT = re.compile(
    r"(commit|cherry-pick|revert|am)\b(?!: fast-forward)"
    r"|[^:]*\((pick|reword|edit|squash|fixup|continue|merge)\):"
    r"|[^:]*: Merge made by"
)


@dataclass(frozen=True)
class ReflogEntry:
    commit: str
    action: str
    """Empty for a bare `git update-ref`."""


async def moves_of(git: Git, ref: str) -> list[ReflogEntry]:
    """The oldest first. There are none where the repository keeps no reflog."""
    log = await git.text("reflog", "show", "--no-show-signature", "--format=%H %gs", ref, "--", ok=None)
    return [ReflogEntry(*line.partition(" ")[::2]) for line in reversed(log.split("\n")) if line]


async def made_on(git: Git, branch: str, worktree: str | None) -> set[str]:
    """The commits that were made on the branch, or in its worktree since that has had the branch."""
    moves = await moves_of(git, f"refs/heads/{branch}")
    if worktree and Path(worktree, ".git").is_file():
        of_head = await moves_of(git.at(Path(worktree)), "HEAD")
        switches = [index for index, move in enumerate(of_head) if move.action.startswith("checkout: moving from ")]
        # A worktree that was made for the branch leaves it before it can come back.
        firsts = [index for index in switches if branch in of_head[index].action.split()[3::2]][:1]
        took_over = firsts and of_head[firsts[0]].action.endswith(f" to {branch}")
        moves += of_head[firsts[0] :] if took_over else of_head
    return {move.commit for move in moves if _MAKES_A_COMMIT.match(move.action)}
