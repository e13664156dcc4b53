"""The API's routes for `merge`, `hold` and `ci why`."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from ...core.inbox.callers import refuse_lanes
from ...core.merge.gate import GateItem, checklist
from ...core.text import one_line
from ...engine.forge.red_checks import CheckReport, explain_checks
from ...engine.forge.strangers import open_confirmation
from ...engine.merge.enqueue import MergeWish, Proposal, merge_by_name
from ...engine.merge.holds import clear_hold, place_hold
from ...engine.projects.registry import only_project
from ...journal.db.transaction import Transaction
from ...journal.requests import MAX_TEXT
from ..views.forge import HoldView
from .access import Calling, Engine, Json, Project, ProjectIds, not_for_lanes

router = APIRouter()


class Holding(BaseModel):
    reason: str | None = Field(None, max_length=500)
    clear: bool = False
    id: str | None = None
    relay: str | None = Field(None, max_length=MAX_TEXT)


@router.post("/merges", dependencies=not_for_lanes("merge"))
async def merge(wish: MergeWish, project: Project, caller: Calling, services: Engine) -> Json:
    by_people = services.checkout(project.id).config().merge.by == "person"
    proposal, run = await merge_by_name(services, caller, project.id, wish)
    with services.journal.read() as tx:
        return _shown(tx, proposal, run, by_people)


@router.post("/holds")
async def hold(holding: Holding, projects: ProjectIds, caller: Calling, services: Engine) -> list[HoldView]:
    """Answers with those that stand afterwards."""
    if holding.clear or holding.reason is not None:
        refuse_lanes(caller, "place or clear a hold")
    if holding.clear:
        clear_hold(services, caller, only_project(projects), holding.id, holding.reason, holding.relay)
    elif holding.reason is not None:
        await place_hold(services, caller, only_project(projects), holding.reason)
    with services.journal.read() as tx:
        return [HoldView.of(tx, each) for each in tx.holds.all(project=projects, cleared=None)]


@router.get("/ci/why")
async def why(
    name: Annotated[str, Query(min_length=1, max_length=500)], projects: ProjectIds, caller: Calling, services: Engine
) -> CheckReport:
    return await explain_checks(services, caller, only_project(projects), name)


def _shown(tx: Transaction, proposal: Proposal, run: str | None, by_people: bool) -> Json:
    items, work = checklist(proposal.candidate), proposal.work
    request = tx.requests.find(run=run or "", state="open", kind="approval")
    next = f"laneherd watch, or laneherd runs {run}" if run else "laneherd status"
    confirmation = open_confirmation(tx, run) if run else None
    if confirmation or proposal.warning:
        fault = proposal.warning or f"it is a stranger's, and waits for request {confirmation and confirmation.id}"
        items.append(GateItem("confirmed by the owner", False, fault))
    if confirmation:
        next = f"laneherd approve {confirmation.id}"
    elif not proposal.candidate.approved and request:
        next = f"laneherd approve {request.id}"
    elif not proposal.candidate.approved and by_people:
        next = 'merging is left to people (merge.by): ask the owner, then add --relay "what they said"'
    return {
        "title": one_line(proposal.candidate.title, 250),
        "number": proposal.number,
        "branch": proposal.branch,
        "base": proposal.base,
        "head": proposal.candidate.head,
        "lane": work.definition.lane or None if work else None,
        "run": run,
        "ready": all(item.passed is not False for item in items),
        "checklist": [{"name": item.name, "passed": item.passed, "reason": item.fault} for item in items],
        "next": next,
    }
