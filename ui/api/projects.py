"""The API's routes for what a project is set up with: its environment, sources, secrets, hosts and browsers."""

from pathlib import Path

from fastapi import APIRouter, Depends
from pydantic import BaseModel

from ...adapters.project.checkout import Checkout
from ...adapters.system.home import PAGES
from ...adapters.system.release import release
from ...core.documents.fields import EnvName
from ...core.errors import Refusal
from ...core.setup.findings import Finding
from ...engine.doctor.credentials import credentials
from ...engine.hosts.membership import Joining, Moving, join_project, move_lanes
from ...engine.inbox import dashboard_sessions
from ...engine.projects.registry import arrive, boards_named, only_project, take_up_stored_secret
from ...engine.sources.poll import read_sources
from ...engine.sources.trial import SourceTrial, try_source
from ...engine.start_request import StartRequest
from ...engine.webhooks.listener import read_webhooks
from ...engine.webhooks.status import WebhookStatus, webhook_findings, webhook_status
from ...journal.host_moves import Move
from ...journal.hosts import require_scheduler
from ...sources.files import source_named
from ..views.status import SourceView
from .access import Addresses, Calling, Engine, Json, Projects, Sent, not_for_lanes

_RELEASE = release()
"""As it was when the engine loaded its code."""

router = APIRouter()


class Trying(StartRequest):
    source: str
    raw: bool


class ViewQuery(BaseModel):
    directory: Path
    board: str | None = None
    public: bool = False


@router.get("/release")
async def running_release() -> Json:
    return {"release": _RELEASE}


@router.post("/projects", dependencies=not_for_lanes("register a project"))
async def register(request: StartRequest, services: Engine) -> list[str]:
    return await arrive(services, request)


@router.post("/doctor/credentials", dependencies=not_for_lanes("read a stored secret"))
async def examine(request: StartRequest, projects: Projects, services: Engine) -> list[Finding]:
    found = await credentials(Checkout(request.directory, request.env), services.stored_secret)
    return found + [finding for project in projects for finding in await webhook_findings(services, project.id)]


@router.get("/webhooks", dependencies=not_for_lanes("look at the webhooks"))
async def webhooks(projects: Projects, services: Engine) -> WebhookStatus | None:
    project = only_project(projects)
    with services.journal.read() as tx:
        require_scheduler(tx, project.id)
    # So that an error in the config is told, and is not shown as webhooks that are off.
    services.checkout(project.id).config()
    read_webhooks(services, project.id)
    return await webhook_status(services, project.id)


@router.get("/sources", dependencies=not_for_lanes("list the sources"))
async def sources(projects: Projects, services: Engine) -> list[SourceView]:
    for project in projects or [only_project(projects)]:
        if project.host == services.journal.here:
            read_sources(services, project.id)
    with services.journal.read() as tx:
        return SourceView.all(tx, tuple(project.id for project in projects))


@router.post("/sources/try", dependencies=not_for_lanes("read a stored secret"))
async def trial(trying: Trying, services: Engine) -> SourceTrial:
    """Here, so that a Secret block's value stays in the engine."""
    checkout = await Checkout.worktree_at(trying.directory, trying.env)

    async def secret(name: str) -> str | None:
        return trying.env.get(name) or await services.stored_secret(name)

    return await try_source(source_named(checkout, trying.directory, trying.source), checkout, secret, trying.raw)


@router.post("/secrets", dependencies=not_for_lanes("store a secret"))
async def store(name: Sent[EnvName], value: Sent[str], services: Engine) -> Json:
    from ...deployments.secret_blocks import block_name, store_secret

    await store_secret(name, value)
    return {"name": name, "block": block_name(name), "shadowed_in": take_up_stored_secret(services, name)}


@router.post("/hosts/join", dependencies=not_for_lanes("add a host"))
async def join(asked: Joining, services: Engine) -> Json:
    project, host = await join_project(services, asked), services.journal.here
    return {"host": host, "project": project.name, "scheduler": project.host, "takes_lanes": not asked.drain}


@router.post("/lanes/move", dependencies=not_for_lanes("move a lane"))
async def move(asked: Moving, caller: Calling, services: Engine) -> list[Move]:
    return await move_lanes(services, caller, asked)


async def _require_owner(caller: Calling) -> None:
    if caller.kind != "owner":
        raise Refusal(f"a browser decides as the owner, so no {caller.kind} signs one in or out", "ask the owner")


@router.post("/browsers", dependencies=[Depends(_require_owner)])
async def sign_in_link(place: ViewQuery, projects: Projects, services: Engine, endpoints: Addresses) -> Json:
    public = next(filter(None, (services.public_url(each.id) for each in projects)), None)
    if (origin := public if place.public else endpoints.engine_url) is None:
        raise Refusal("the config names no public URL", f"tunnel to {endpoints.engine_url}, and set dashboard.url")
    with services.journal.read() as tx:
        path = f"/boards/{boards_named(tx, projects, place.directory, place.board)[0].id}" if place.board else ""
    # The secret is in the fragment, which reaches no tunnel's log and is spent by no chat's preview.
    return {"url": f"{origin}{PAGES}{path}#sign-in={dashboard_sessions.new_link(services)}"}


@router.post("/browsers/sign-out", dependencies=[Depends(_require_owner)])
async def sign_out(services: Engine) -> int:
    return dashboard_sessions.sign_out(services)
