"""What the dashboard's buttons do. A browser acts as the owner."""

from pathlib import Path
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from ...adapters.system.home import PAGES
from ...core.errors import Refusal
from ...core.inbox.callers import Caller, Verb
from ...core.scheduling.work import TicketLaunch
from ...engine.boards.rows import rows_of
from ...engine.inbox import decide as deciding
from ...journal.events import Subject, emit
from ..api import runs, tickets
from ..api.access import Addresses, Engine
from ..api.requests import MAX_TEXT, numbered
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
        request = numbered(tx, id)
    if words.head != (request.head or ""):
        raise Refusal("the page showed another commit than this request names", "load it again")
    if words.choice and words.choice not in request.options:
        raise Refusal(f"request {id} has no such choice", "load the page again")
    text = ": ".join(filter(None, [words.choice, words.text.strip()]))
    await deciding.settle(services, request, words.verb, text, OWNER, route="dashboard")


@router.post("/runs/{id}")
async def order(id: str, order: OrderForm, services: Engine, endpoints: Addresses) -> None:
    given = runs.Order(directory=services.home.path, run=id, verb=order.verb, step=order.step)
    await runs.give(given, OWNER, services, endpoints)


@router.post("/boards/{id}/launch")
async def launch(id: int, wanted: LaunchForm, services: Engine) -> None:
    """It goes over lanes.max, and past nothing else."""
    with services.journal.write() as tx:
        project = tx.projects.get((board := board_numbered(tx, id)).project)
        if not wanted.ticket:
            ready = (work for work in rows_of(tx, id) if work.ready and work.state == "waiting")
            work = next(
                (w for w in ready if (w.definition.lane, w.definition.title) == (wanted.lane, wanted.title)), None
            )
            if work is None or board.state != "running":
                raise Refusal("that work no longer waits for a free lane", "look at its lane")
            tx.works.update(
                work.id, launch=TicketLaunch(profile=work.launch and work.launch.profile, over_cap=FROM_HERE)
            )
            tx.works.update(work.id, ready=False, reason="is launched")
            tx.boards.update(id, due=True)
            text = f"{wanted.title} is launched by owner, over lanes.max: {FROM_HERE}"
            emit(tx, Subject(project.id, id, wanted.lane), "ticket.launched", text)
            return
    root = Path(project.root)
    asked = tickets.LaunchBody(directory=root, env={}, id=wanted.ticket, board=board.path, over_cap=FROM_HERE)
    await tickets.launch_in(services, project, asked, OWNER)
