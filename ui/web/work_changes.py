"""What a piece of work has changed so far, and in which commits."""

from pathlib import Path

from ...adapters.git import merging
from ...adapters.git.ranges import Commit, commits_between
from ...engine.services import Services
from ...journal.hosts import has_branch
from ...journal.records.boards import WorkRecord
from .changes import Comparison


async def work_comparison(services: Services, work: WorkRecord) -> Comparison | None:
    """Up to its worktree while it has one, and else up to its branch. None where this host has neither."""
    with services.journal.read() as tx:
        board, is_here = tx.boards.get(work.board), has_branch(tx, work)
    git = services.checkout(board.project).git
    if work.merged_as and work.has_landed:
        parent = await git.resolve(f"{work.merged_as}^")
        return Comparison(project=board.project, old=parent, new=work.merged_as) if parent else None
    head = (is_here and work.branch and await git.branch_head(work.branch)) or work.head
    if not (head and await git.resolve(f"{head}^{{commit}}")):
        return None
    change = merging.Change(head, work.start, work.definition.plan)
    fork, _ = await merging.own_diff(git, await git.tip(board.base_ref), change)
    # Once it has ended, the worktree may hold its lane's next work.
    own = git.at(Path(work.worktree)) if is_here and work.worktree and Path(work.worktree, ".git").exists() else None
    if own and (work.state == "started" or await own.current_branch() == work.branch):
        return Comparison(project=board.project, old=fork, work=work.id)
    return Comparison(project=board.project, old=fork, new=head)


async def commits_of(services: Services, comparison: Comparison) -> list[Commit]:
    return await commits_between(comparison.git(services), comparison.old, comparison.new or "HEAD")
