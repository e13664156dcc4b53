"""The API's routes for the terminal view, and for letting a browser in."""

import asyncio
import time
from pathlib import Path

from fastapi import APIRouter
from pydantic import BaseModel

from ...core.errors import Refusal
from ...core.hashes import short_hash
from ...core.inbox.callers import Caller, refuse_lanes
from ...engine.projects.registry import boards_named, projects_at
from ..views.diffs import Diff, diff_of
from ..views.herd import Herd
from ..views.herd_reader import herd_of
from ..web import sign_in
from ..web.live_pages import REST
from .access import Addresses, Calling, Engine
from .requests import numbered

router = APIRouter()


class Glance(BaseModel):
    version: str
    herd: Herd


class ViewQuery(BaseModel):
    directory: Path
    board: str | None = None
    public: bool = False


@router.get("/herd")
async def herd(
    directory: Path, caller: Calling, services: Engine, endpoints: Addresses, board: str | None = None, unlike: str = ""
) -> Glance | None:
    """Waits a second for a version other than `unlike`."""
    refuse_lanes(caller, "look at other lanes")
    projects, deadline = await projects_at(services, directory), time.monotonic() + 1

    def look() -> Glance:
        with services.journal.read() as tx:
            try:
                named = boards_named(tx, projects, directory, board)[0] if board else None
            except Refusal:
                return Glance(version="unstarted", herd=Herd())
            found = herd_of(tx, projects, endpoints.ui_url, named)
        return Glance(version=short_hash(found.model_dump_json()), herd=found)

    async for _ in services.journal.changes(1):
        if (glance := await asyncio.to_thread(look)).version != unlike or time.monotonic() > deadline:
            return glance
        await asyncio.sleep(REST)
    return None


@router.get("/requests/{id}/diff")
async def diff(id: str, caller: Calling, services: Engine) -> Diff | None:
    refuse_lanes(caller, "look at other lanes")
    with services.journal.read() as tx:
        request = numbered(tx, id)
    return await diff_of(services, request)


@router.post("/browsers")
async def sign_in_link(place: ViewQuery, caller: Calling, services: Engine, endpoints: Addresses) -> dict[str, str]:
    _require_owner(caller)
    projects = await projects_at(services, place.directory)
    origin = next(filter(None, (services.public_url(each.id) for each in projects)), None)
    if place.public and origin is None:
        raise Refusal("the config names no public URL", f"tunnel to {endpoints.engine_url}, and set dashboard.url")
    with services.journal.write() as tx:
        path = f"/boards/{boards_named(tx, projects, place.directory, place.board)[0].id}" if place.board else ""
        return {"url": sign_in.link(tx, origin if origin and place.public else endpoints.engine_url, path)}


@router.post("/browsers/sign-out")
async def sign_out(caller: Calling, services: Engine) -> int:
    _require_owner(caller)
    with services.journal.write() as tx:
        signed_in = [each for each in tx.passes.all(kind="browser") if each.expires > tx.now]
        tx.passes.delete()
    return len(signed_in)


def _require_owner(caller: Caller) -> None:
    if caller.kind != "owner":
        raise Refusal(f"a browser decides as the owner, so no {caller.kind} signs one in or out", "ask the owner")
