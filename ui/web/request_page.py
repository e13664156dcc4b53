"""The page of one request."""

from pathlib import Path

from fastapi import APIRouter, Request
from fastapi.responses import FileResponse, Response

from ...adapters.system.home import PAGES
from ...core.errors import Refusal
from ...core.inbox.attachments import is_url
from ...engine.services import Services
from ...journal.hosts import has_branch
from ...journal.requests import request_numbered
from ..api.access import Engine
from ..views.diffs import ends_of_diff
from ..views.forge import PullView
from ..views.status import RequestView
from . import diff_parts
from .changes import Comparison, changes_of
from .live_pages import HEADERS, live
from .pages import OFTEN
from .rendering import render

router = APIRouter()
router.include_router(diff_parts.router)


@router.get(PAGES + "/requests/{id}")
async def one_request(request: Request, id: str, services: Engine) -> Response:
    return await live(request, services, lambda: request_page(services, id), OFTEN)


@router.get(PAGES + "/requests/{id}/attachments/{number}")
async def attachment(id: str, number: int, services: Engine) -> Response:
    with services.journal.read() as tx:
        found = dict(enumerate(request_numbered(tx, id).attachments)).get(number)
    if not found or is_url(found) or not Path(found).is_file():
        raise Refusal("there is no such image, or no longer", "look at the overview")
    return FileResponse(found, headers=HEADERS)


async def request_page(services: Services, id: str) -> str:
    with services.journal.read() as tx:
        record = request_numbered(tx, id)
        work = tx.works.find(id=record.work or 0)
        pull = tx.pulls.find(work=work.id) if work else None
        others = [each for each in tx.requests.all(state="open") if each.id != record.id]
        lane = tx.lanes.find(id=work.lane or 0) if work else None
        agents = tx.agents.all(lane=lane.id) if lane else []
        is_current = work is not None and record.head in (None, work.head, work.verified)
        lacks_words = record.state == "open" and record.topic not in ("publish", "merge", "step")
        values = {
            "request": RequestView.of(tx, record),
            "successor": next((each for each in others if work and each.work == work.id), None),
            "following": next((each for each in others if each.kind != "notice"), None),
            "checks": work.checks if work and record.head and is_current else (),
            "forge_checks": pull.shown.checks if pull and pull.shown.head == record.head else (),
            "said": next((each.message for each in agents if lacks_words and each.run == record.run), None),
            "pull": pull and PullView.of(tx, pull),
            "dev": lane and lane.dev and f"http://localhost:{lane.port}",
            "attachments": [(each if is_url(each) else None, Path(each).name) for each in record.attachments],
        }
        is_local = work and has_branch(tx, work)
    diff, problem, now_at = None, None, None
    try:
        if ends := await ends_of_diff(services, record):
            diff = await changes_of(services, Comparison(project=record.project, old=ends[0], new=ends[1]))
        if record.head and record.state == "open" and is_local and work and work.branch:
            now_at = await services.checkout(record.project).git.branch_head(work.branch)
    except Refusal as refusal:
        problem = refusal.cause
    moved_to = now_at if now_at != record.head else None
    return render("request", record=record, diff=diff, problem=problem, moved_to=moved_to, **values)
