"""The code that a request is about, and the part of it that the address chooses."""

from dataclasses import dataclass, field

from pydantic import BaseModel, Field

from ...adapters.git.ranges import Commit
from ...core.recap.model import Recap
from ...engine.lanes.recap import board_recap
from ...engine.services import Services
from ...journal.integration_branches import board_landed_by
from ...journal.records.boards import WorkRecord
from ...journal.records.inbox import RequestRecord
from ..views.diffs import ends_of_diff
from .branch_parts import BranchPart, parts_of
from .changes import Changes, Comparison, changes_of
from .request_history import Repair, since
from .work_changes import commits_of, work_comparison


class Choice(BaseModel):
    """With none of the first four, the whole change."""

    work: int | None = None
    commit: str | None = Field(default=None, max_length=64)
    since: int | None = None
    """An earlier request."""
    repair: int | None = None
    page: int = Field(1, gt=0)

    @property
    def query(self) -> str:
        chosen = self.model_dump(exclude={"page"}, exclude_none=True)
        return next((f"{name}={value}" for name, value in chosen.items()), "")


@dataclass
class Reading:
    changes: Changes
    query: str = ""
    """Of what `changes` has. It is empty for the whole, which also stands in for a part that is not there."""
    commits: list[Commit] = field(default_factory=list[Commit])
    since: Changes | None = None
    """The earlier request."""
    recap: Recap | None = None
    parts: list[BranchPart] = field(default_factory=list[BranchPart])

    @property
    def place(self) -> int | None:
        """Among the parts."""
        return next((place for place, part in enumerate(self.parts) if part.query == self.query), None)


async def reading_of(
    services: Services, request: RequestRecord, choice: Choice, earlier: RequestRecord | None, repairs: list[Repair]
) -> Reading | None:
    with services.journal.read() as tx:
        work, board = tx.works.find(id=request.work or 0), board_landed_by(tx, request.work)
    if (whole := await _whole(services, request, work)) is None:
        return None
    recap = board and await board_recap(services, board)
    # The recap tells of the branch as it is now. A request that is out of date has that of its own time in its text.
    parts = await parts_of(services, whole, recap) if recap and request.state in ("open", "approved") else []
    offered: dict[str, Comparison | None] = {part.query: part.comparison for part in parts}
    since_earlier = None
    if work and earlier:
        since_earlier = offered[f"since={earlier.id}"] = await since(services, whole, work, earlier.head, earlier.fork)
    for repair in repairs:
        if work and repair.number == choice.repair:
            offered[f"repair={repair.number}"] = await since(services, whole, work, repair.head)
    chosen = offered.get(choice.query)
    return Reading(
        await changes_of(services, chosen or whole),
        choice.query if chosen else "",
        [] if parts else await commits_of(services, whole),
        since_earlier and await changes_of(services, since_earlier),
        recap,
        parts,
    )


async def _whole(services: Services, request: RequestRecord, work: WorkRecord | None) -> Comparison | None:
    if request.kind not in ("approval", "failure"):
        return None
    if request.head:
        ends = await ends_of_diff(services, request)
        return ends and Comparison(project=request.project, old=ends[0], new=ends[1])
    return await work_comparison(services, work) if work and request.state == "open" else None
