"""The API's routes for the inbox: requests, questions, decisions and delegations."""

from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query
from pydantic import BaseModel, Field

from ...core.inbox.callers import Route, Verb
from ...core.inbox.delegation import Scope
from ...core.times import timestamp
from ...engine.boards.sorting import finish_rejection
from ...engine.inbox import decide, delegations, questions
from ...engine.projects.registry import boards_named, only_project, project_ids_at
from ...engine.services import Services
from ...journal.records.inbox import DelegationRecord
from ...journal.records.runs import LIVE
from ...journal.requests import MAX_REASON, MAX_TEXT, latest_decisions, request_numbered
from ..views.diffs import Diff, diff_of
from ..views.stacks import bottom_up
from ..views.status import RequestView
from .access import Calling, Engine, Json, ProjectIds, Projects, not_for_lanes

MAX_DECISIONS = 1000

router = APIRouter()


class Words(BaseModel):
    verb: Verb
    text: str = Field("", max_length=MAX_TEXT)
    relay: str | None = Field(None, max_length=MAX_TEXT)
    route: Literal["command", "demo"] = "command"


class Verdict(BaseModel):
    topic: Literal["goal", "check"]
    text: str = Field(max_length=2000)
    relay: str | None = Field(max_length=MAX_TEXT)


class Filter(BaseModel):
    lane: str | None = None
    by: str | None = None
    route: Route | None = None
    since: float | None = None
    """Seconds ago."""
    limit: int = Field(50, ge=1, le=MAX_DECISIONS)


class Grant(BaseModel):
    directory: Path
    coordinator: str
    scope: Scope
    seconds: float | None = None
    until: float | None = None


@router.get("/requests")
async def inbox(projects: ProjectIds, caller: Calling, services: Engine) -> list[RequestView]:
    with services.journal.read() as tx:
        archived = {run.id for run in tx.runs.all(archived=True, state=LIVE)}
        found = [request for request in tx.requests.all(project=projects, state="open") if request.run not in archived]
        found = [request for request in found if caller.kind != "lane" or request.run == caller.name]
        return RequestView.all_of(tx, bottom_up(tx, found))


@router.post("/requests/{id}")
async def settle(id: str, words: Words, caller: Calling, services: Engine) -> Json:
    with services.journal.read() as tx:
        request = request_numbered(tx, id)
    decided = await decide.settle(services, request, words.verb, words.text, caller, words.relay, words.route)
    followed = await finish_rejection(services, decided)
    with services.journal.read() as tx:
        stopped, paused = tx.boards.find(id=request.board, state="stopped"), tx.runs.find(id=request.run, paused=True)
        more = {"board_stopped": bool(stopped), "run_paused": bool(paused), "followed": followed}
        return {**dict(RequestView.of(tx, decided)), **more}


@router.post("/requests/{id}/escalate", dependencies=not_for_lanes("escalate a request"))
async def escalate(
    id: str, reason: Annotated[str, Body(embed=True, max_length=MAX_REASON)], caller: Calling, services: Engine
) -> RequestView:
    request = decide.hand_to_the_owner(services, caller, id, reason)
    with services.journal.read() as tx:
        return RequestView.of(tx, request)


@router.get("/requests/{id}/diff", dependencies=not_for_lanes("look at other lanes"))
async def diff(id: str, services: Engine) -> Diff | None:
    with services.journal.read() as tx:
        request = request_numbered(tx, id)
    return await diff_of(services, request)


@router.post("/questions")
async def ask(question: questions.NewQuestion, caller: Calling, services: Engine) -> RequestView:
    shown = question.shown if caller.kind == "coordinator" else None
    project = shown and only_project(await project_ids_at(services, shown.directory))
    request = await questions.ask(services, caller, question, project)
    with services.journal.read() as tx:
        return RequestView.of(tx, request)


@router.post("/questions/{id}/delivered")
async def delivered(id: int, caller: Calling, services: Engine) -> None:
    questions.note_delivery(services, caller, id)


@router.post("/planning/verdicts")
async def verdict(given: Verdict, projects: ProjectIds, caller: Calling, services: Engine) -> None:
    decide.authorise(services, caller, only_project(projects), given.topic, given.text, given.relay)


@router.get("/decisions")
async def decisions(
    wanted: Annotated[Filter, Query()], projects: ProjectIds, caller: Calling, services: Engine
) -> list[Json]:
    own = caller.name if caller.kind == "lane" else None
    with services.journal.read() as tx:
        after = 0 if wanted.since is None else tx.now - wanted.since
        found = latest_decisions(
            tx, projects, wanted.limit, after=after, by=wanted.by, lane=wanted.lane, route=wanted.route, run=own
        )
        return [
            {
                **dict(RequestView.of(tx, request)),
                "by": request.decided_by,
                "decided": timestamp(request.closed or 0),
                "route": request.route,
                "commit": request.head,
                "relay": request.relay,
                "chosen": request.chosen,
                "delegation": str(request.delegation) if request.delegation else None,
            }
            for request in found
        ]


@router.get("/delegations", dependencies=not_for_lanes("see delegations"))
async def in_force(projects: ProjectIds, services: Engine) -> list[Json]:
    with services.journal.read() as tx:
        found = delegations.in_force(tx, project=projects)
    return [_delegation(services, record) for record in found]


@router.post("/delegations", dependencies=not_for_lanes("grant a delegation"))
async def delegate(grant: Grant, projects: Projects, caller: Calling, services: Engine) -> Json:
    project, scope = only_project(projects), grant.scope
    with services.journal.read() as tx:
        expires = grant.until if grant.seconds is None else tx.now + grant.seconds
        if scope.board is not None:
            scope = scope.model_copy(update={"board": boards_named(tx, projects, grant.directory, scope.board)[0].name})
    return _delegation(services, delegations.grant(services, caller, project.id, grant.coordinator, scope, expires))


@router.post("/delegations/{id}/revoke", dependencies=not_for_lanes("revoke a delegation"))
async def revoke(id: int, caller: Calling, services: Engine) -> Json:
    return _delegation(services, delegations.revoke(services, caller, id))


def _delegation(services: Services, record: DelegationRecord) -> Json:
    with services.journal.read() as tx:
        return {
            "id": str(record.id),
            "project": tx.projects.get(record.project).name,
            "coordinator": record.coordinator,
            "scope": record.scope,
            "covers": str(Scope(**record.scope)),
            "granted": timestamp(record.granted),
            "expires": timestamp(record.expires),
            "revoked": timestamp(record.revoked) if record.revoked else None,
        }
