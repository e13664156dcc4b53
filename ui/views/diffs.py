"""What a request would merge, and what a lane has changed."""

import re
from bisect import bisect
from typing import Literal, Self

from pydantic import BaseModel

from ...adapters.git import merging
from ...adapters.git.patches import copy_of_index
from ...adapters.git.runner import Git
from ...core.text import counted, plain
from ...engine.lanes.other_hosts import fetch_work
from ...engine.services import Services
from ...journal.records.inbox import RequestRecord

MAX_FILES = 500
MAX_LINES = 5000
MAX_WIDTH = 2000
Kind = Literal["added", "removed", "hunk", "same"]
_KINDS: dict[str, Kind] = {"+": "added", "-": "removed", "@": "hunk"}


class FileDiff(BaseModel):
    name: str
    added: int
    removed: int
    lines: list[tuple[Kind, str]]
    is_whole: bool
    """False also for what git takes to be binary."""

    @classmethod
    def of(cls, patch: str, most: int) -> Self:
        first, *rest = patch.split("\n", most + 1)
        names, hunks = re.fullmatch(r"(.+) \1|(.+)", _shown(first)), patch.partition("\n@@")[2]
        is_whole, in_hunk, lines = len(rest) <= most, False, list[tuple[Kind, str]]()
        for line in rest[:most]:
            if (in_hunk := in_hunk or line.startswith("@@")) or not re.match(r"index |--- |\+\+\+ ", line):
                lines.append((_KINDS.get(line[:1], "same") if in_hunk else "hunk", _shown(line[:MAX_WIDTH])))
                is_whole &= len(line) <= MAX_WIDTH and not line.startswith("Binary files")
        name = names[1] or names[2] if names else ""
        return cls(name=name, added=hunks.count("\n+"), removed=hunks.count("\n-"), lines=lines, is_whole=is_whole)


class Diff(BaseModel):
    command: str
    """That prints all of it."""
    total: int
    files: list[FileDiff]

    @property
    def warning(self) -> str | None:
        left = self.total - sum(file.is_whole for file in self.files)
        return f"Not shown whole, as too large or binary: {counted(left, 'file')}." if left else None

    @classmethod
    async def between(cls, git: Git, *commits: str) -> Self:
        """With one commit, up to the files as they are."""
        with copy_of_index(git) as index:
            done = await git.run("-c", "core.quotePath=false", "diff", "--no-color", "--no-ext-diff", "--no-textconv",
                                 "--submodule=short", "--ignore-submodules=none", "--find-renames", "--no-prefix",
                                 *commits, "--", index=index)  # fmt: skip
        patches = ("\n" + done.stdout.decode(errors="replace").removesuffix("\n")).split("\ndiff --git ")[1:]
        lengths = [patch.count("\n") for patch in patches[:MAX_FILES]]
        # The longest files give way, so that a lock file pushes out no source.
        most = bisect(range(1, MAX_LINES + 1), MAX_LINES, key=lambda most: sum(min(n, most) for n in lengths))
        command = " ".join(["git diff", *(each[:12] for each in commits)])
        return cls(command=command, total=len(patches), files=[FileDiff.of(each, most) for each in patches[:MAX_FILES]])


def _shown(line: str) -> str:
    """An escape or a stray line break is marked: dropped, it could hide from a reviewer what is merged."""
    return plain(re.sub("[\x0b-\x1f\x85\u2028\u2029]", "\ufffd", line.removesuffix("\r")))


async def diff_of(services: Services, request: RequestRecord) -> Diff | None:
    ends = await ends_of_diff(services, request)
    return ends and await Diff.between(services.checkout(request.project).git, *ends)


async def ends_of_diff(services: Services, request: RequestRecord) -> tuple[str, str] | None:
    """The two commits between which its change lies. None if it names no commit, or this clone lacks that."""
    with services.journal.read() as tx:
        work = tx.works.find(id=request.work or 0)
        base = work and tx.boards.get(work.board).base_ref
    git = services.checkout(request.project).git
    if work:
        await fetch_work(services, work, request.head)
    if not (request.head and await git.resolve(f"{request.head}^{{commit}}")):
        return None
    # What an approval shows stays the same, whatever becomes of the base branch.
    if fork := request.fork and await git.resolve(f"{request.fork}^{{commit}}"):
        return fork, request.head
    if not (work and base):
        return None
    tip = f"{work.merged_as}^" if work.merged_as else await git.tip(base)
    change = merging.Change(request.head, work.start or request.head, work.definition.plan)
    return await merging.own_diff(git, tip, change)
