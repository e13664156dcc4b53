"""The API's routes for `merge` and `hold`."""

from pathlib import Path
from typing import Self

from fastapi import APIRouter
from pydantic import BaseModel, Field

from ...core.errors import Refusal
from ...core.inbox.callers import Caller, refuse_lanes
from ...core.merge.gate import GateItem, checklist
from ...core.text import one_line
from ...engine.arrival import Arrival
from ...engine.forge.strangers import open_confirmation
from ...engine.merge.enqueue import Proposal, propose, queue_up
from ...engine.projects.registry import only_project, project_ids_at, registered
from ...journal import holds, hosts
from ...journal.db.transaction import Transaction
from ...journal.records.gate import HoldRecord
from ..views.forge import HoldView
from .access import Calling, Engine

router = APIRouter()


class MergeBody(Arrival):
    name: str = Field(min_length=1, max_length=500)
    dry_run: bool = False
    fixes: list[str] = Field(default=[], max_length=100)
    relay: str | None = Field(None, max_length=20_000)


class ItemView(BaseModel):
    name: str
    passed: bool | None
    reason: str


class MergeView(BaseModel):
    title: str
    number: int | None
    branch: str
    base: str
    head: str
    lane: str | None
    run: str | None
    """That will merge it."""
    ready: bool
    checklist: list[ItemView]
    next: str

    @classmethod
    def of(cls, tx: Transaction, proposal: Proposal, run: str | None, by_people: bool) -> Self:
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
        return cls(
            next=next,
            title=one_line(proposal.candidate.title, 250),
            number=proposal.number,
            branch=proposal.branch,
            base=proposal.base,
            head=proposal.candidate.head,
            lane=work.definition.lane or None if work else None,
            run=run,
            ready=all(item.passed is not False for item in items),
            checklist=[ItemView(name=item.name, passed=item.passed, reason=item.fault) for item in items],
        )


class Holding(BaseModel):
    directory: Path
    reason: str | None = Field(None, max_length=500)
    clear: bool = False
    id: str | None = None
    relay: str | None = Field(None, max_length=20_000)


@router.post("/merges")
async def merge(wish: MergeBody, caller: Calling, services: Engine) -> MergeView:
    refuse_lanes(caller, "merge")
    project = (await registered(services, wish)).id
    with services.journal.read() as tx:
        hosts.require_scheduler(tx, project)
        passed = [_liftable(_standing(tx, project, id), caller, wish.relay) for id in wish.fixes]
    for_the_owner = caller.kind == "owner" or bool(wish.relay and wish.relay.strip())
    proposal = await propose(services, project, wish.name, for_the_owner, [hold.id for hold in passed])
    by_people = services.checkout(project).config().merge.by == "person"
    with services.journal.write() as tx:
        work = proposal.work
        if not wish.dry_run:
            work = queue_up(tx, services, project, proposal, caller, wish.relay)
            for hold in passed:
                holds.let_pass(tx, tx.holds.get(hold.id), work, _who(caller, wish.relay))
        return MergeView.of(tx, proposal, work and work.run, by_people)


@router.post("/holds")
async def hold(holding: Holding, caller: Calling, services: Engine) -> list[HoldView]:
    """Answers with those that stand afterwards."""
    projects = await project_ids_at(services, holding.directory)
    if holding.clear or holding.reason is not None:
        refuse_lanes(caller, "place or clear a hold")
        project = only_project(projects)
        # A merge that has passed the gate ends first, so none begins after this has returned.
        async with services.checkout_lock(project):
            with services.journal.write() as tx:
                _change(tx, project, holding, caller)
    with services.journal.read() as tx:
        return [HoldView.of(tx, each) for each in tx.holds.all(project=projects, cleared=None)]


def _change(tx: Transaction, project: str, holding: Holding, caller: Caller) -> None:
    if not holding.clear:
        if not (holding.reason or "").strip():
            raise Refusal("the reason is empty", "say it in a few words")
        holds.place(tx, project, holding.reason or "", str(caller))
        return
    standing = [_standing(tx, project, holding.id)] if holding.id else holds.holds_on(tx, project)
    if len(standing) > 1:
        named = "; ".join(f"{each.id}: {one_line(each.reason, 60)}" for each in standing)
        raise Refusal(f"there are several holds: {named}", "name one: laneherd hold --clear ID")
    for each in standing:
        why = f": {one_line(holding.reason)}" if holding.reason else ""
        holds.clear(tx, _liftable(each, caller, holding.relay), f"by {_who(caller, holding.relay)}{why}")


def _standing(tx: Transaction, project: str, id: str) -> HoldRecord:
    if found := next((each for each in holds.holds_on(tx, project) if str(each.id) == id), None):
        return found
    raise Refusal(f"there is no hold {one_line(id, 20)}", "laneherd hold")


def _liftable(hold: HoldRecord, caller: Caller, relay: str | None) -> HoldRecord:
    if caller.kind == "coordinator" and not (hold.cause or hold.by == str(caller) or (relay or "").strip()):
        raise Refusal(f"hold {hold.id} is by {hold.by}", 'ask the owner, then add --relay "what they said"')
    return hold


def _who(caller: Caller, relay: str | None) -> str:
    return str(caller) + (f', relaying "{one_line(relay)}"' if relay else "")
