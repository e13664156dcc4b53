"""What went before a request: the last one about the same work, and the repairs."""

from dataclasses import dataclass
from typing import Any

from ...adapters.git import merging
from ...engine.services import Services
from ...journal.db.conditions import below
from ...journal.db.transaction import Transaction
from ...journal.integration_branches import landings_of
from ...journal.records.boards import WorkRecord
from ...journal.records.inbox import RequestRecord
from ...journal.repairs import cause_of_repair, repairs_in
from .changes import Comparison


@dataclass(frozen=True)
class Repair:
    number: int
    cause: str
    head: str | None
    """Of the branch when it began."""
    time: float
    was_asked_for: bool


def earlier_request(tx: Transaction, request: RequestRecord, work: WorkRecord) -> RequestRecord | None:
    """The last that was decided, or else the last that was shown."""
    works = [work]
    if work.outside == "integration":
        landings = [each for each in landings_of(tx, request.project, str(work.branch)) if each.id < work.id]
        last_merged = max((each.id for each in landings if each.state == "merged"), default=0)
        works += [each for each in landings if each.id > last_merged]
    found = tx.requests.all(work=tuple(each.id for each in works), topic=("publish", "merge"), id=below(request.id))
    found = [each for each in found if each.head and (each.head != request.head or each.state == "rejected")]
    return max(found, key=lambda each: (each.state != "withdrawn", each.id), default=None)


def repairs_before(tx: Transaction, request: RequestRecord) -> list[Repair]:
    events = repairs_in(tx, run) if (run := tx.runs.find(id=request.run or "")) else []
    found = list[Repair]()
    for event in (event for event in events if event.time <= request.opened):
        data: dict[str, Any] = event.data or {}
        cause = cause_of_repair(event)
        found.append(Repair(len(found) + 1, cause, data.get("head"), event.time, data.get("kind") == "rejected"))
    return found


async def since(
    services: Services, whole: Comparison, work: WorkRecord, head: str | None, fork: str | None = None
) -> Comparison | None:
    """From the change as it was at `head`, made on today's base, so that nothing of the base branch's shows."""
    git = services.checkout(whole.project).git
    if not (head and await git.resolve(f"{head}^{{commit}}")):
        return None
    change = merging.Change(head, work.start, work.definition.plan)
    if not (fork and await git.resolve(f"{fork}^{{commit}}")):
        fork, _ = await merging.own_diff(git, whole.old, change)
    then = await merging.replay(git, whole.old, fork, change)
    return whole.model_copy(update={"old": then.tree, "base": whole.old})
