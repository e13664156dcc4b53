"""The page of one request."""

from asyncio import to_thread
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import FileResponse, Response

from ...adapters.system.home import PAGES
from ...core.errors import Refusal
from ...core.inbox.attachments import is_url, pictures_of_options
from ...core.inbox.request_sections import doubts_in, laid_out
from ...core.recap import wording
from ...engine.services import Services
from ...journal.db.transaction import Transaction
from ...journal.hosts import has_branch
from ...journal.integration_branches import landings_of
from ...journal.merges import outlasts_its_head
from ...journal.records.boards import WorkRecord
from ...journal.records.inbox import RequestRecord
from ...journal.requests import request_numbered
from ...journal.screenshots import screenshots_in
from ...journal.skipping import takes_hint
from ..api.access import Engine
from ..views.forge import PullView
from ..views.stacks import bottom_up, stands_on
from ..views.status import RequestView
from . import diff_parts
from .live_pages import HEADERS, live
from .pages import OFTEN
from .rendering import render
from .request_history import earlier_request, repairs_before
from .request_outcome import outcome_of
from .request_reading import Choice, reading_of

router = APIRouter()
router.include_router(diff_parts.router)


@router.get(PAGES + "/requests/{id}")
async def one_request(request: Request, id: str, choice: Annotated[Choice, Query()], services: Engine) -> Response:
    return await live(request, services, lambda: request_page(services, id, choice), OFTEN)


@router.get(PAGES + "/requests/{id}/attachments/{number}")
async def attachment(id: str, number: int, services: Engine) -> Response:
    with services.journal.read() as tx:
        found = dict(enumerate(request_numbered(tx, id).attachments)).get(number)
    if not found or is_url(found) or not Path(found).is_file():
        raise Refusal("there is no such image, or no longer", "look at the overview")
    return FileResponse(found, headers=HEADERS)


async def request_page(services: Services, id: str, choice: Choice) -> str:
    with services.journal.read() as tx:
        record = request_numbered(tx, id)
        work = tx.works.find(id=record.work or 0)
        earlier = earlier_request(tx, record, work) if work and record.kind in ("approval", "failure") else None
        repairs = repairs_before(tx, record) if record.kind in ("approval", "failure") else []
        values = _facts(tx, record, work) | {"earlier": earlier, "repairs": repairs, "choice": choice}
        values["screenshots"] = shown = screenshots_in(tx, record)
        is_local = work and has_branch(tx, work) and not outlasts_its_head(tx, record)
    reading, problem, now_at = None, None, None
    try:
        if record.head and record.state == "open" and is_local and work and work.branch:
            now_at = await services.checkout(record.project).git.branch_head(work.branch)
        reading = await reading_of(services, record, choice, earlier, repairs)
    except Refusal as refusal:
        problem = refusal.cause
    values |= {"reading": reading, "problem": problem, "moved_to": now_at if now_at != record.head else None}
    text = record.text
    if shown:
        text = text.replace(f"\n{shown.headline}", "", 1).replace(f"\n{shown.details}", "", 1)
        kept = {file: place for place, file in enumerate(record.attachments) if Path(file).is_file()}
        values |= {"attachments": [], "kept": kept}
    heading, sections = laid_out(
        record.kind, record.topic, text,
        has_diff=bool(reading), has_recap=bool(reading and reading.parts), flags=record.flags,
    )  # fmt: skip
    values |= {"doubts": doubts_in(record.topic, record.text, record.flags)}
    values |= {"recap_headline": wording.headline, "recap_totals": wording.totals}
    return await to_thread(render, "request", record=record, heading=heading, sections=sections, **values)


def _facts(tx: Transaction, record: RequestRecord, work: WorkRecord | None) -> dict[str, object]:
    view, pull = RequestView.of(tx, record), tx.pulls.find(work=work.id) if work else None
    others = [each for each in bottom_up(tx, tx.requests.all(state="open")) if each.id != record.id]
    lane = tx.lanes.find(id=work.lane or 0) if work else None
    agents = tx.agents.all(lane=lane.id) if lane else []
    is_current = work is not None and record.head in (None, work.head, work.verified)
    lacks_words = record.state == "open" and record.topic not in ("publish", "merge", "step")
    same = landings_of(tx, record.project, str(work.branch)) if work and work.outside else []
    works = {each.id for each in [work, *same] if each}
    # A review goes on in the next request about the same branch.
    draft = f"branch/{work.branch}" if work and record.topic in ("publish", "merge") else f"request/{record.id}"
    pictures = pictures_of_options(record.attachments, view.options) if record.kind == "question" else {}
    return {
        "request": view,
        "successor": next((each for each in others if each.work in works), None),
        "following": next((each for each in others if each.kind != "notice"), None),
        "outcome": outcome_of(tx, record),
        "checks": work.checks if work and record.head and is_current and record.kind == "approval" else (),
        "forge_checks": pull.shown.checks if pull and pull.shown.head == record.head else (),
        "said": next((each.message for each in agents if lacks_words and each.run == record.run), None),
        "below": stands_on(tx, work) if record.state == "open" else [],
        "pull": pull and PullView.of(tx, pull),
        "dev": lane and lane.dev and f"http://localhost:{lane.port}",
        "attachments": [(each if is_url(each) else None, Path(each).name) for each in record.attachments],
        "pictures": pictures,
        "takes_hint": takes_hint(tx, record),
        "draft": f"{record.project}/{draft}",
    }
