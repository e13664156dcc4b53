"""Who may call the API."""

import hmac
from typing import Annotated, cast
from urllib.parse import unquote

from fastapi import Depends, HTTPException, Request

from ...adapters.system.home import Endpoints
from ...core.inbox.callers import Caller
from ...core.text import one_line
from ...engine.services import Services, token_hash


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
