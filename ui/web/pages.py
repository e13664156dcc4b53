"""The dashboard's addresses."""

from asyncio import to_thread
from itertools import chain
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import RedirectResponse, Response

from ...adapters.system.home import PAGES
from ...journal.db.conditions import below
from ..api.access import Addresses, Engine
from ..views.figures import figures
from ..views.status import EventView
from . import details
from .lane_page import lane_page
from .live_pages import live
from .overview import Search, overview
from .rendering import render
from .run_page import run_page
from .waiting import waiting

EVENTS = 100
OFTEN = 3
"""For steps and worktrees, of which the journal tells nobody."""
AT_WORK = 1.5
"""For what an agent says and does."""

router = APIRouter()


@router.get("/")
async def start() -> Response:
    return RedirectResponse(PAGES)


@router.get(PAGES)
async def everything(
    request: Request, search: Annotated[Search, Query()], services: Engine, endpoints: Addresses
) -> Response:
    return await live(request, services, lambda: to_thread(overview, services, endpoints.ui_url, search))


@router.get(PAGES + "/waiting")
async def what_waits(request: Request, services: Engine) -> Response:
    return await live(request, services, lambda: to_thread(waiting, services), media_type="application/json")


@router.get(PAGES + "/boards/{id}")
async def board(request: Request, id: int, services: Engine, endpoints: Addresses) -> Response:
    return await live(request, services, lambda: to_thread(details.board_page, services, endpoints.ui_url, id))


@router.get(PAGES + "/boards/{id}/lane")
async def lane(
    request: Request, id: int, name: str, services: Engine, endpoints: Addresses, page: Annotated[int, Query(gt=0)] = 1
) -> Response:
    return await live(request, services, lambda: lane_page(services, endpoints.ui_url, id, name, page), AT_WORK)


@router.get(PAGES + "/runs/{id}")
async def run(request: Request, id: str, services: Engine, endpoints: Addresses) -> Response:
    return await live(request, services, lambda: run_page(services, endpoints.ui_url, id), AT_WORK)


@router.get(PAGES + "/activity")
async def activity(
    request: Request, services: Engine, project: str = "", before: Annotated[int, Query(gt=0, le=2**62)] = 2**62
) -> Response:
    def draw() -> str:
        with services.journal.read() as tx:
            names = {each.id: each.name for each in tx.projects.all()}
            ids = tuple(id for id, name in names.items() if project in ("", name))
            # Project by project, so that the database sorts no more than a page of each.
            pages = (tx.events.newest(EVENTS, seq=below(before), project=id, unlisted=False) for id in ids)
            found = sorted(chain(*pages), key=lambda event: -event.seq)[:EVENTS]
            events = [(EventView.of(tx, event), event, names[event.project]) for event in found]
        older = found[-1].seq if len(found) == EVENTS else None
        return render("activity", events=events, older=older, project=project, projects=list(names.values()))

    return await live(request, services, lambda: to_thread(draw))


@router.get(PAGES + "/figures")
async def week(request: Request, services: Engine, project: str = "") -> Response:
    def draw() -> str:
        with services.journal.read() as tx:
            projects = tx.projects.all()
            days, total = figures(tx, tuple(each.id for each in projects if project in ("", each.name)))
        return render("figures", days=days, total=total, project=project, projects=[each.name for each in projects])

    return await live(request, services, lambda: to_thread(draw))
