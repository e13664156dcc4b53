"""What every route needs to know: who calls, whether they may, and which project they mean.

Each dependency takes only the request. FastAPI would solve its own dependencies anew wherever it is named, which
slows every call, and the engine's start.
"""

import hmac
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast
from urllib.parse import unquote

from fastapi import Body, Depends, HTTPException, Request, params

from ...adapters.system.home import Endpoints
from ...core.inbox.callers import Caller, refuse_lanes
from ...core.text import one_line
from ...engine.projects.registry import only_project, projects_at, registered
from ...engine.services import Services, token_hash
from ...engine.start_request import StartRequest
from ...journal.records.boards import ProjectRecord

T = TypeVar("T")

Json = dict[str, Any]
"""An answer that only a command reads. Its keys are those of `--json`."""
Sent = Annotated[T, Body(embed=True)]
"""One field of the body."""


async def identify(request: Request) -> None:
    """A token that is not good for a lane is never taken for anything more."""
    services, headers, own = await _services(request), request.headers, (await _endpoints(request)).engine_url
    # No browser reaches a Unix socket, and no owner comes through it.
    is_at_the_door = request.client is None
    if not is_at_the_door and (f"http://{headers.get('host')}" != own or headers.get("origin", own) != own):
        raise HTTPException(403, "the request comes from a foreign origin")
    token = headers.get("authorization", "").removeprefix("Bearer ")
    if not is_at_the_door and hmac.compare_digest(token.encode(), services.owner_token.encode()):
        name = one_line(unquote(headers.get("laneherd-coordinator", "")), 60)
        request.state.caller = Caller("coordinator", name) if name else Caller("owner")
        return
    with services.journal.read() as tx:
        if not (lane := tx.callers.find(token=token_hash(token))) or not tx.runs.find(id=lane.name, ended=None):
            raise HTTPException(401, "the credential is missing, or belongs to a run that has ended")
    request.state.caller = Caller("lane", lane.name, worktree=lane.worktree)


def not_for_lanes(action: str) -> list[params.Depends]:
    async def refuse(request: Request) -> None:
        refuse_lanes(await _caller(request), action)

    return [Depends(refuse)]


async def _services(request: Request) -> Services:
    return cast(Services, request.app.state.services)


async def _endpoints(request: Request) -> Endpoints:
    return cast(Endpoints, request.app.state.endpoints)


async def _caller(request: Request) -> Caller:
    return cast(Caller, request.state.caller)


async def _fields(request: Request) -> Mapping[str, Any]:
    return request.query_params if request.method == "GET" else await request.json()


async def _projects(request: Request) -> list[ProjectRecord]:
    services, caller = await _services(request), await _caller(request)
    if caller.kind != "lane":
        directory = (await _fields(request)).get("directory")
        return await projects_at(services, Path(directory) if directory else None)
    with services.journal.read() as tx:
        return [tx.projects.get(tx.runs.get(caller.name).project)]


async def _project_ids(request: Request) -> tuple[str, ...]:
    return tuple(project.id for project in await _projects(request))


async def _project(request: Request) -> ProjectRecord:
    # A lane's environment is its own, and never becomes the project's.
    if (await _caller(request)).kind == "lane":
        return only_project(await _projects(request))
    return await registered(await _services(request), StartRequest.model_validate(await _fields(request)))


Engine = Annotated[Services, Depends(_services)]
Addresses = Annotated[Endpoints, Depends(_endpoints)]
Calling = Annotated[Caller, Depends(_caller)]
Fields = Annotated[Mapping[str, Any], Depends(_fields)]
"""Of the query, or of the body."""
Projects = Annotated[list[ProjectRecord], Depends(_projects)]
"""A lane's own. For anyone else the one at `directory`, or all of them from outside a repository."""
ProjectIds = Annotated[tuple[str, ...], Depends(_project_ids)]
Project = Annotated[ProjectRecord, Depends(_project)]
"""For a call that hands over its environment. The project is registered with that."""
