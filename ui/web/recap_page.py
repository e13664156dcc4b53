"""The page of a board's recap."""

from asyncio import to_thread

from fastapi import APIRouter, Request
from fastapi.responses import Response

from ...adapters.system.home import PAGES
from ...core.recap import ranking, wording
from ...core.recap.model import Recap, WorkRecap
from ...engine.lanes.recap import board_recap
from ...engine.services import Services
from ..api.access import Engine
from .details import board_numbered
from .live_pages import live
from .rendering import lane_path, render

router = APIRouter()


@router.get(PAGES + "/boards/{id}/recap")
async def recap(request: Request, id: int, services: Engine) -> Response:
    return await live(request, services, lambda: _draw(services, id))


async def _draw(services: Services, id: int) -> str:
    with services.journal.read() as tx:
        board = board_numbered(tx, id)
    found = await board_recap(services, board)
    links = {work.id: _link(found, work) for work in found.work}
    sections = ranking.sections_of(found.work)
    return await to_thread(render, "recap", recap=found, sections=sections, links=links, ranking=ranking, words=wording)


def _link(recap: Recap, work: WorkRecap) -> str:
    """Where its change can be read."""
    if recap.final and recap.final.request and work.state == "merged":
        return f"{PAGES}/requests/{recap.final.request}?work={work.id}"
    return lane_path(work.lane, work.board_id)
