"""What a request would merge, and what a lane has changed."""

import re
from typing import Literal, Self

from pydantic import BaseModel

from ...adapters import merging
from ...adapters.git import Git
from ...core.text import plain
from ...journal.records import RequestRecord
from ...tasks.services import Services

MAX_LINES = 5000
MAX_WIDTH = 2000
Kind = Literal["added", "removed", "hunk", "same"]
_KINDS: dict[str, Kind] = {"+": "added", "-": "removed", "@": "hunk"}


class FileDiff(BaseModel):
    name: str
    lines: list[tuple[Kind, str]] = []

    def count(self, kind: Kind) -> int:
        return sum(each == kind for each, _ in self.lines)


class Diff(BaseModel):
    command: str
    """That prints all of it."""
    files: list[FileDiff]
    is_cut: bool

    @classmethod
    async def between(cls, git: Git, *commits: str) -> Self:
        """With one commit, up to the files as they are."""
        done = await git.run("-c", "core.quotePath=false", "diff", "--no-color", "--no-ext-diff", "--no-textconv",
                             "--submodule=short", "--find-renames", "--no-prefix", *commits, "--")  # fmt: skip
        lines = done.stdout.decode(errors="replace").split("\n", MAX_LINES)
        is_cut, files, in_hunk = bool(lines.pop()), list[FileDiff](), False
        for line in lines:
            # An escape or a stray line break is shown: dropped, it could hide from a reviewer what is merged.
            shown = plain(re.sub("[\x0b-\x1f\x85\u2028\u2029]", "\ufffd", line.removesuffix("\r")))
            if names := re.match(r"diff --git (?:(.+) \1|(.+))$", shown):
                files, in_hunk = [*files, FileDiff(name=names[1] or names[2])], False
            elif files and (
                (in_hunk := in_hunk or line.startswith("@@")) or not re.match(r"index |--- |\+\+\+ ", line)
            ):
                files[-1].lines.append((_KINDS.get(line[:1], "same") if in_hunk else "hunk", shown[:MAX_WIDTH]))
                is_cut |= len(shown) > MAX_WIDTH
        return cls(command=" ".join(["git diff", *(each[:12] for each in commits)]), files=files, is_cut=is_cut)


async def diff_of(services: Services, request: RequestRecord) -> Diff | None:
    with services.journal.read() as tx:
        if not (request.head and (work := tx.works.find(id=request.work or 0))):
            return None
        base = tx.boards.get(work.board).base_ref
    git = services.checkout(request.project).git
    if not await git.resolve(f"{request.head}^{{commit}}"):
        return None
    tip = f"{work.merged_as}^" if work.merged_as else await git.tip(base)
    change = merging.Change(request.head, work.start or request.head, work.definition.plan)
    return await Diff.between(git, *await merging.own_diff(git, tip, change))
