"""What is taken out of a worktree goes to `leftovers/`, and the owner is told."""

from ...adapters.git.nested import dissolve_nested
from ...adapters.git.worktrees import OwnWorktree
from ...core.text import one_line
from ..steps.call import Call


async def set_nested_aside(call: Call, worktree: OwnWorktree) -> None:
    """Before a commit, so that it has the files of a repository that was begun inside the worktree."""
    aside = call.services.home.directory("leftovers") / call.run.id
    for path, place in (await dissolve_nested(worktree, aside)).items():
        text = f"{one_line(path)} was a repository of its own, and is committed as files; its .git is now {place}"
        call.tell(f"nested/{place}", "worktree.leftovers", text)
