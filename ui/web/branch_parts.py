"""An integration branch in the parts in which it was built. Every commit on it is in one of them."""

from dataclasses import dataclass

from ...adapters.git.ranges import MAX_COMMITS, Commit, start_of_own_change
from ...core.recap.model import Recap, WorkRecap
from ...engine.services import Services
from .changes import Comparison
from .work_changes import commits_of


@dataclass(frozen=True)
class BranchPart:
    query: str
    """That shows it on the request's page."""
    name: str
    title: str
    comparison: Comparison
    piece: WorkRecap | None = None
    commit: Commit | None = None
    """If it belongs to no work."""


async def parts_of(services: Services, whole: Comparison, recap: Recap) -> list[BranchPart]:
    git, commits = whole.git(services), await commits_of(services, whole)
    with services.journal.read() as tx:
        boards = tuple(board.id for board in tx.boards.all(project=whole.project))
        merged = tx.works.all(board=boards, state="merged", merged_as=tuple(commit.id for commit in commits))
    pieces, parts = {piece.id: piece for piece in recap.work}, list[BranchPart]()

    def between(old: str, new: str) -> Comparison:
        return Comparison(project=whole.project, old=old, new=new, base=whole.old)

    if len(commits) == MAX_COMMITS and (start := commits[0].parents[0]) != whole.old:
        older = between(await git.fork_point(whole.old, start), start)
        parts.append(BranchPart(f"commit={start}", "Earlier", "All earlier commits", older))
    for commit in commits:
        works = [work for work in merged if work.merged_as == commit.id]
        for work in works:
            piece, title = pieces.get(work.id), work.definition.title
            name = piece.name if piece else "Plan" if work.is_plan else title.partition(" ")[0]
            parts.append(BranchPart(f"work={work.id}", name, title, between(commit.parents[0], commit.id), piece))
        if not works and (old := await start_of_own_change(git, commit, whole.old)):
            own = between(old, commit.id)
            parts.append(BranchPart(f"commit={commit.id}", commit.id[:8], commit.subject, own, commit=commit))
    return parts
