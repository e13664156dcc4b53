"""The API's routes for sources and secrets."""

from pathlib import Path

from fastapi import APIRouter
from pydantic import BaseModel

from ...core.documents.fields import EnvName
from ...core.inbox.callers import refuse_lanes
from ...engine.arrival import Arrival
from ...engine.projects.registry import only_project, projects_at, take_up_secrets
from ...engine.sources.poll import read_sources
from ...engine.sources.trial import SourceTrial, try_source
from ...journal import hosts
from ...sources.files import source_named
from ..cli.validation import tree_of
from ..views.status import SourceView
from .access import Calling, Engine

router = APIRouter()


class Trying(Arrival):
    source: str
    raw: bool


class NewSecret(BaseModel):
    name: EnvName
    value: str


@router.get("/sources")
async def sources(caller: Calling, services: Engine, directory: Path | None = None) -> list[SourceView]:
    refuse_lanes(caller, "list the sources")
    projects = await projects_at(services, directory)
    for project in projects or [only_project(projects)]:
        if project.host == services.journal.here:
            read_sources(services, project.id)
    with services.journal.read() as tx:
        return SourceView.all(tx, tuple(project.id for project in projects))


@router.post("/sources/try")
async def trial(trying: Trying, caller: Calling, services: Engine) -> SourceTrial:
    """Here, so that a Secret block's value stays in the engine."""
    refuse_lanes(caller, "read a stored secret")
    checkout = await tree_of(trying.directory, trying.env)

    async def secret(name: str) -> str | None:
        return trying.env.get(name) or await services.stored_secret(name)

    return await try_source(source_named(checkout, trying.directory, trying.source), checkout, secret, trying.raw)


@router.post("/secrets")
async def store(secret: NewSecret, caller: Calling, services: Engine) -> dict[str, object]:
    from ...deployments.secret_blocks import block_name, store_secret

    refuse_lanes(caller, "store a secret")
    await store_secret(secret.name, secret.value)
    with services.journal.write() as tx:
        projects = hosts.projects_here(tx)
        for project in projects:
            take_up_secrets(tx, project.id)
    shadowed = [project.name for project in projects if services.checkout(project.id).env.get(secret.name)]
    return {"name": secret.name, "block": block_name(secret.name), "shadowed_in": shadowed}
