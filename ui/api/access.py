"""What every route needs to know: who calls, whether they may, and which project they mean."""

import hmac
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast
from urllib.parse import unquote

from fastapi import Body, Depends, HTTPException, Request, params

from ...adapters.system.home import Endpoints
from ...core.inbox.callers import Caller, refuse_lanes
from ...core.text import one_line
from ...engine.arrival import Arrival
from ...engine.projects.registry import only_project, projects_at, registered
from ...engine.services import Services, token_hash
from ...journal.records.boards import ProjectRecord

T = TypeVar("T")

Json = dict[str, Any]
"""An answer that only a command reads. Its keys are those of `--json`."""
Sent = Annotated[T, Body(embed=True)]
"""One field of the body."""


async def _services(request: Request) -> Services:
    return cast(Services, request.app.state.services)


async def _endpoints(request: Request) -> Endpoints:
    return cast(Endpoints, request.app.state.endpoints)


Engine = Annotated[Services, Depends(_services)]
Addresses = Annotated[Endpoints, Depends(_endpoints)]


async def identify(request: Request, services: Engine, endpoints: Addresses) -> Caller:
    """A token that is not good for a lane is never taken for anything more."""
    headers, own = request.headers, endpoints.engine_url
    if f"http://{headers.get('host')}" != own or headers.get("origin", own) != own:
        raise HTTPException(403, "the request comes from a foreign origin")
    token = headers.get("authorization", "").removeprefix("Bearer ")
    if hmac.compare_digest(token.encode(), services.owner_token.encode()):
        name = one_line(unquote(headers.get("laneherd-coordinator", "")), 60)
        return Caller("coordinator", name) if name else Caller("owner")
    with services.journal.read() as tx:
        if (lane := tx.callers.find(token=token_hash(token))) and tx.runs.find(id=lane.name, ended=None):
            return Caller("lane", lane.name)
    raise HTTPException(401, "the credential is missing, or belongs to a run that has ended")


Calling = Annotated[Caller, Depends(identify)]


def not_for_lanes(action: str) -> list[params.Depends]:
    async def refuse(caller: Calling) -> None:
        refuse_lanes(caller, action)

    return [Depends(refuse)]


async def _fields(request: Request) -> Mapping[str, Any]:
    return request.query_params if request.method == "GET" else await request.json()


Fields = Annotated[Mapping[str, Any], Depends(_fields)]


async def _projects(fields: Fields, caller: Calling, services: Engine) -> list[ProjectRecord]:
    if caller.kind != "lane":
        return await projects_at(services, Path(fields["directory"]) if fields.get("directory") else None)
    with services.journal.read() as tx:
        return [tx.projects.get(tx.runs.get(caller.name).project)]


Projects = Annotated[list[ProjectRecord], Depends(_projects)]
"""A lane's own. For anyone else the one at `directory`, or all of them from outside a repository."""


async def _project_ids(projects: Projects) -> tuple[str, ...]:
    return tuple(project.id for project in projects)


async def _project(fields: Fields, caller: Calling, services: Engine) -> ProjectRecord:
    # A lane's environment is its own, and never becomes the project's.
    if caller.kind == "lane":
        return only_project(await _projects(fields, caller, services))
    return await registered(services, Arrival.model_validate(fields))


ProjectIds = Annotated[tuple[str, ...], Depends(_project_ids)]
Project = Annotated[ProjectRecord, Depends(_project)]
"""For a call that hands over its environment. The project is registered with that."""
