"""What the dashboard's buttons do. A browser acts as the owner."""

from pathlib import Path
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from ...adapters.system.home import PAGES
from ...core.errors import Refusal
from ...core.inbox.callers import Caller, Verb
from ...engine.boards import ticket_orders
from ...engine.boards.orders import launch_row
from ...engine.inbox.decide import settle
from ...engine.runs.orders import RunOrder, order_run
from ...journal.requests import MAX_TEXT, request_numbered
from ..api.access import Engine
from .details import board_numbered

OWNER = Caller("owner")
FROM_HERE = "launched from the dashboard"

router = APIRouter(prefix=PAGES)


class DecisionForm(BaseModel):
    verb: Verb = "answer"
    choice: str = ""
    text: str = Field("", max_length=MAX_TEXT)
    head: str
    """That the page showed."""


class OrderForm(BaseModel):
    verb: Literal["pause", "resume", "skip", "retry"]
    step: str = ""


class LaunchForm(BaseModel):
    lane: str = ""
    title: str = ""
    ticket: str = ""


@router.post("/requests/{id}")
async def decide(id: str, words: DecisionForm, services: Engine) -> None:
    with services.journal.read() as tx:
        request = request_numbered(tx, id)
    if words.head != (request.head or ""):
        raise Refusal("the page showed another commit than this request names", "load it again")
    if words.choice and words.choice not in request.options:
        raise Refusal(f"request {id} has no such choice", "load the page again")
    text = ": ".join(filter(None, [words.choice, words.text.strip()]))
    await settle(services, request, words.verb, text, OWNER, route="dashboard")


@router.post("/runs/{id}")
async def order(id: str, order: OrderForm, services: Engine) -> None:
    order_run(services, OWNER, (), RunOrder(run=id, verb=order.verb, step=order.step))


@router.post("/boards/{id}/launch")
async def launch(id: int, wanted: LaunchForm, services: Engine) -> None:
    with services.journal.read() as tx:
        project = tx.projects.get((board := board_numbered(tx, id)).project)
    if wanted.ticket:
        root = Path(project.root)
        wish = ticket_orders.TicketWish(directory=root, env={}, id=wanted.ticket, board=board.path, over_cap=FROM_HERE)
        await ticket_orders.launch(services, OWNER, project, wish)
    else:
        launch_row(services, id, wanted.lane, wanted.title, FROM_HERE)
