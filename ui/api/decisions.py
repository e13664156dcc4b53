"""The API's routes for what has been decided, and for delegations."""

from pathlib import Path
from typing import Annotated, Self

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from ...core.errors import Refusal
from ...core.inbox.callers import Route, refuse_lanes
from ...core.inbox.delegation import Scope, check_expiry, checked
from ...core.text import one_line
from ...core.times import timestamp
from ...engine.projects.registry import boards_named, only_project, project_ids_at, projects_at
from ...journal import delegations
from ...journal.db.transaction import Transaction
from ...journal.records.inbox import DelegationRecord, RequestRecord
from ...journal.requests import latest_decisions
from ..views.status import RequestView
from .access import Calling, Engine

MAX_DECISIONS = 1000
MAX_DELEGATIONS = 100

router = APIRouter()


class Filter(BaseModel):
    directory: Path | None = None
    lane: str | None = None
    by: str | None = None
    route: Route | None = None
    since: float | None = None
    """Seconds ago."""
    limit: int = Field(50, ge=1, le=MAX_DECISIONS)


class DecisionView(RequestView):
    by: str
    decided: str
    route: str | None
    commit: str | None
    relay: str | None
    delegation: str | None

    @classmethod
    def of(cls, tx: Transaction, request: RequestRecord) -> Self:
        return cls(
            **dict(RequestView.of(tx, request)),
            by=str(request.decided_by),
            decided=timestamp(request.closed or 0),
            route=request.route,
            commit=request.head,
            relay=request.relay,
            delegation=str(request.delegation) if request.delegation else None,
        )


class Grant(BaseModel):
    directory: Path
    coordinator: str
    scope: Scope
    seconds: float | None = None
    until: float | None = None


class DelegationView(BaseModel):
    id: str
    project: str
    coordinator: str
    scope: Scope
    covers: str
    """The scope in words."""
    granted: str
    expires: str
    revoked: str | None

    @classmethod
    def of(cls, tx: Transaction, record: DelegationRecord) -> Self:
        return cls(
            id=str(record.id),
            project=tx.projects.get(record.project).name,
            coordinator=record.coordinator,
            scope=(scope := Scope(**record.scope)),
            covers=str(scope),
            granted=timestamp(record.granted),
            expires=timestamp(record.expires),
            revoked=timestamp(record.revoked) if record.revoked else None,
        )


@router.get("/decisions")
async def decisions(wanted: Annotated[Filter, Query()], caller: Calling, services: Engine) -> list[DecisionView]:
    projects = await project_ids_at(services, wanted.directory)
    with services.journal.read() as tx:
        found = latest_decisions(
            tx,
            projects,
            wanted.limit,
            after=0 if wanted.since is None else tx.now - wanted.since,
            by=wanted.by,
            lane=wanted.lane,
            route=wanted.route,
            run=caller.name if caller.kind == "lane" else None,
        )
        return [DecisionView.of(tx, request) for request in found]


@router.get("/delegations")
async def standing(caller: Calling, services: Engine, directory: Path | None = None) -> list[DelegationView]:
    refuse_lanes(caller, "see delegations")
    projects = await project_ids_at(services, directory)
    with services.journal.read() as tx:
        return [DelegationView.of(tx, record) for record in delegations.standing(tx, projects)]


@router.post("/delegations")
async def delegate(grant: Grant, caller: Calling, services: Engine) -> DelegationView:
    refuse_lanes(caller, "grant a delegation")
    if caller.kind != "owner":
        raise Refusal("only the owner grants a delegation", "give them the command, to run in their own terminal")
    # As `identify` reads a coordinator's name.
    if not (name := one_line(grant.coordinator, 60)):
        raise Refusal("the coordinator's name is empty", "give the name that it passes to --as")
    scope, projects = checked(grant.scope), await projects_at(services, grant.directory)
    project = only_project(projects)
    with services.journal.write() as tx:
        expires = grant.until if grant.seconds is None else tx.now + grant.seconds
        if expires is None:
            raise Refusal("a delegation needs an expiry", "add --for 8h or --until 07:00")
        check_expiry(expires, tx.now)
        if len(delegations.standing(tx, (project.id,))) >= MAX_DELEGATIONS:
            raise Refusal(f"{MAX_DELEGATIONS} delegations stand, which is the limit", "laneherd delegate --revoke ID")
        if scope.board is not None:
            board = boards_named(tx, projects, grant.directory, scope.board)[0]
            scope = scope.model_copy(update={"board": board.name})
        return DelegationView.of(tx, delegations.grant(tx, project.id, name, scope, expires))


@router.post("/delegations/{id}/revoke")
async def revoke(id: int, caller: Calling, services: Engine) -> DelegationView:
    refuse_lanes(caller, "revoke a delegation")
    with services.journal.write() as tx:
        everywhere = tuple(project.id for project in tx.projects.all())
        record = next((each for each in delegations.standing(tx, everywhere) if each.id == id), None)
        if record is None:
            raise Refusal(f"no delegation {id} stands", "laneherd delegate")
        if caller.kind == "coordinator" and caller.name != record.coordinator:
            raise Refusal(f"delegation {id} is {record.coordinator}'s", "ask the owner to revoke it")
        return DelegationView.of(tx, delegations.revoke(tx, record, str(caller)))
