"""The dashboard's routes for dropping work, building it again, and overturning an assumption."""

from fastapi import APIRouter, Request
from fastapi.responses import Response
from pydantic import BaseModel, Field

from ...adapters.system.home import PAGES
from ...core.errors import Refusal
from ...engine.boards.sorting import Sorted, SortOrder, foresee_drop, overturn, sort_work
from ...engine.services import Services
from ...journal.records.boards import WorkRecord
from ...journal.requests import MAX_TEXT
from ..api.access import Engine
from .actions import OWNER
from .live_pages import live
from .rendering import render

router = APIRouter(prefix=PAGES + "/boards/{board}")


class DropForm(BaseModel):
    agreed: str = Field("", pattern=r"^(\d{1,17}( |$))*$")
    """The ids of the work that the page has named."""


class HintForm(BaseModel):
    hint: str = Field("", max_length=MAX_TEXT)


@router.get("/work/{id}/drop")
async def ask(request: Request, board: int, id: int, services: Engine) -> Response:
    foreseen: dict[int, Sorted] = {}

    async def draw() -> str:
        work = _work(services, board, id)
        with services.journal.read() as tx:
            record = tx.boards.get(board)
            # Foreseeing may fetch, so it is done again only after a merge or an order.
            version = hash((record.round, *tx.works.values("id", board=board, state="merged")))
        is_open = work.state not in ("dropped", "removed") and not work.is_leaving
        if is_open and version not in foreseen:
            foreseen[version] = await foresee_drop(services, work)
        return render("drop", board=record, work=work, foreseen=foreseen[version] if is_open else None)

    return await live(request, services, draw)


@router.post("/work/{id}/drop")
async def drop(board: int, id: int, form: DropForm, services: Engine) -> None:
    wish = SortOrder(agreed=[*map(int, form.agreed.split())])
    if not (await sort_work(services, OWNER, [_work(services, board, id)], wish)).done:
        raise Refusal("more depends on it than the page showed, so nothing is dropped", "load the page again")


@router.post("/work/{id}/redo")
async def redo(board: int, id: int, form: HintForm, services: Engine) -> dict[str, str]:
    wish = SortOrder(again=True, hint=form.hint)
    return _said(await sort_work(services, OWNER, [_work(services, board, id)], wish))


@router.post("/assumptions/{id}/overturn")
async def overturn_assumption(board: int, id: str, form: HintForm, services: Engine) -> dict[str, str]:
    with services.journal.read() as tx:
        work, hint = overturn(tx, id, form.hint)
    wish = SortOrder(again=True).model_copy(update={"hint": hint})
    return _said(await sort_work(services, OWNER, [_work(services, board, work.id)], wish))


def _said(told: Sorted) -> dict[str, str]:
    first = " A revert has to pass the gate first." if any(each.is_reverted for each in told.work) else ""
    stopped = " The board is stopped, so that waits for its next start." if told.is_stopped else ""
    budget = " The board may spend its whole budget once more." if told.renews_budget else ""
    return {"said": f"Building again: {', '.join(each.work for each in told.work)}.{first}{budget}{stopped}"}


def _work(services: Services, board: int, id: int) -> WorkRecord:
    with services.journal.read() as tx:
        work = tx.works.find(id=id, board=board) if min(board, id) > 0 and max(board, id) < 2**62 else None
    if not (work and work.lane):
        raise Refusal("the board has no such work", "look at the board again")
    return work
