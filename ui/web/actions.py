"""What the dashboard's buttons do. A browser acts as the owner."""

from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from ...adapters.system.home import PAGES
from ...core.errors import Refusal
from ...core.inbox.callers import Caller, Verb
from ...core.inbox.line_comments import LineComment, review_text
from ...engine.agents.orders import AgentOrder, order_agent
from ...engine.agents.spawn import MAX_PROMPT
from ...engine.boards import ticket_orders
from ...engine.boards.orders import launch_row
from ...engine.inbox.decide import settle
from ...engine.merge.holds import clear_hold
from ...engine.runs.orders import RunOrder, order_run, retry_row
from ...journal.orders import can_be_retried
from ...journal.requests import refuse_closed, request_numbered
from ...journal.skipping import takes_hint
from ..api.access import Engine
from .details import board_numbered

OWNER = Caller("owner")
FROM_HERE = "launched from the dashboard"
Number = Annotated[int, Field(gt=0, lt=2**31)]

router = APIRouter(prefix=PAGES)


class DecisionForm(BaseModel):
    verb: Verb = "answer"
    choice: str = ""
    text: str = ""
    comments: list[LineComment] = []
    head: str
    """That the page showed."""


class OrderForm(BaseModel):
    verb: Literal["pause", "resume", "skip", "retry"]
    step: str = ""


class MessageForm(BaseModel):
    agent: str
    text: str = Field(max_length=MAX_PROMPT)
    interrupt: bool = False


class LaunchForm(BaseModel):
    lane: str = ""
    title: str = ""
    ticket: str = ""


@router.post("/requests/{id}")
async def decide(id: str, words: DecisionForm, services: Engine) -> None:
    with services.journal.read() as tx:
        request = request_numbered(tx, id)
        is_hint_read = takes_hint(tx, request)
    refuse_closed(request)
    if words.head != (request.head or ""):
        raise Refusal("the page showed another commit than this request names", "load it again")
    if words.choice and words.choice not in request.options:
        raise Refusal(f"request {id} has no such choice", "load the page again")
    said = review_text(words.text, words.comments)
    is_read = words.choice == "abandon" or (words.choice == "retry" and is_hint_read)
    if said and request.kind == "failure" and not is_read:
        raise Refusal("no agent would read your words after that, so they would be lost", "leave them out")
    text = ": ".join(filter(None, [words.choice, said]))
    await settle(services, request, words.verb, text, OWNER, route="dashboard")


@router.post("/runs/{id}")
async def order(id: str, order: OrderForm, services: Engine) -> None:
    order_run(services, OWNER, (), RunOrder(run=id, verb=order.verb, step=order.step))


@router.post("/messages")
async def message(words: MessageForm, services: Engine) -> None:
    """The page lists it, with what has become of it."""
    with services.journal.read() as tx:
        agent = tx.agents.find(id=words.agent)
    if agent is None:
        raise Refusal("there is no such agent, or no longer", "load the page again")
    if not words.text.strip():
        raise Refusal("the message is empty", "write one")
    await order_agent(services, OWNER, agent, AgentOrder(verb="message", text=words.text, interrupt=words.interrupt))


@router.post("/holds/{id}/clear")
async def lift_hold(id: Number, services: Engine) -> None:
    with services.journal.read() as tx:
        hold = tx.holds.find(id=id, cleared=None)
    if hold is None:
        raise Refusal("that hold no longer stands", "load the page again")
    clear_hold(services, OWNER, hold.project, str(id), None, None)


@router.post("/boards/{id}/work/{number}/retry")
async def retry(id: int, number: Number, services: Engine) -> None:
    with services.journal.read() as tx:
        project = tx.projects.get((board := board_numbered(tx, id)).project)
        if not ((work := tx.works.find(id=number, board=id, state=("failed", "abandoned"))) and work.lane and work.run):
            raise Refusal("that work has not failed, or is being tried again already", "load the page again")
        goes_on = can_be_retried(tx, tx.runs.get(work.run))
    if (ticket := work.definition.ticket) and not goes_on:
        wish = ticket_orders.TicketWish(directory=Path(project.root), env={}, id=ticket, board=board.path)
        await ticket_orders.launch(services, OWNER, project, wish)
    else:
        retry_row(services, OWNER, work.id)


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
