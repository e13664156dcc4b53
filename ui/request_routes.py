"""The API's routes for the inbox, and for a lane's questions."""

import time
from pathlib import Path

from fastapi import APIRouter
from pydantic import BaseModel, Field

from ..core.callers import Caller, Verb
from ..core.errors import Refusal
from ..core.text import plain
from ..flows import deciding
from ..journal import schema
from ..journal.events import about_run
from ..journal.records import RequestRecord
from ..journal.requests import raise_request
from ..journal.transaction import Transaction, under
from .access import Calling, Engine
from .projects import projects_at
from .views import RequestView

MAX_TEXT = 20_000
MAX_OPTIONS = 20
MAX_OPEN_QUESTIONS = 20

router = APIRouter()


class Words(BaseModel):
    verb: Verb
    text: str = Field("", max_length=MAX_TEXT)
    relay: str | None = Field(None, max_length=MAX_TEXT)


class Decided(RequestView):
    board_stopped: bool
    run_paused: bool


class Question(BaseModel):
    id: int | None = None
    """Of the request, once the caller knows it."""
    step: str
    question: str = Field(min_length=1, max_length=MAX_TEXT)
    options: list[str] = Field(max_length=MAX_OPTIONS)
    seconds: float = Field(ge=0, le=60)


@router.get("/requests")
async def inbox(caller: Calling, services: Engine, directory: Path | None = None) -> list[RequestView]:
    projects = tuple(project.id for project in await projects_at(services, directory))
    with services.journal.read() as tx:
        archived = {run.id for run in tx.runs.all(archived=True, ended=None)}
        found = [request for request in tx.requests.all(project=projects, state="open") if request.run not in archived]
        return [RequestView.of(tx, request) for request in found if caller.kind != "lane" or request.run == caller.name]


@router.post("/requests/{id}")
async def settle(id: str, words: Words, caller: Calling, services: Engine) -> Decided:
    with services.journal.read() as tx:
        request = _numbered(tx, id)
    decided = await deciding.settle(services, request, words.verb, words.text, caller, words.relay)
    with services.journal.read() as tx:
        view = RequestView.of(tx, decided)
        stopped, paused = tx.boards.find(id=request.board, state="stopped"), tx.runs.find(id=request.run, paused=True)
        return Decided(**dict(view), board_stopped=stopped is not None, run_paused=paused is not None)


@router.post("/questions")
async def ask(question: Question, caller: Calling, services: Engine) -> RequestView | None:
    """Waits for the answer."""
    with services.journal.write() as tx:
        request = tx.requests.find(id=question.id, run=_run_of(caller), topic="ask") or _raise(
            tx, caller.name, question
        )
    deadline = time.monotonic() + question.seconds
    async for _ in services.journal.changes(min(question.seconds, 1)):
        with services.journal.read() as tx:
            if (now := tx.requests.get(request.id)).state != "open" or time.monotonic() >= deadline:
                return RequestView.of(tx, now)
    return None


@router.post("/questions/{id}/delivered")
async def delivered(id: int, caller: Calling, services: Engine) -> None:
    with services.journal.write() as tx:
        for request in tx.requests.all(id=id, run=_run_of(caller), topic="ask", state=("answered", "rejected")):
            tx.requests.update(request.id, delivered=True)


def _raise(tx: Transaction, run: str, question: Question) -> RequestRecord:
    """A question that is asked again before its answer was heard is the same request."""
    if not tx.steps.find(run=run, key=question.step, state="started"):
        raise Refusal("the step that this was started by has ended", "end your turn")
    stem = f"{run}/{question.step}#ask"
    asked, text = tx.requests.all(under(schema.requests.c.key, stem)), plain(question.question)
    if same := [r for r in asked if r.text == text and not r.delivered and r.state != "withdrawn"]:
        return same[0]
    if sum(request.state == "open" for request in asked) >= MAX_OPEN_QUESTIONS:
        raise Refusal(f"this lane has {MAX_OPEN_QUESTIONS} open questions, which is the limit", "end your turn")
    about = about_run(tx, tx.runs.get(run))
    return raise_request(tx, about, f"{stem}/{len(asked)}", "question", "ask", text, options=question.options)


def _numbered(tx: Transaction, id: str) -> RequestRecord:
    if id.isascii() and id.isdigit() and len(id) < 18 and (request := tx.requests.find(id=int(id))):
        return request
    raise Refusal(f"there is no request {id}", "laneherd inbox")


def _run_of(caller: Caller) -> str:
    if caller.kind != "lane":
        raise Refusal("only an agent inside a lane can ask", "see what has been asked: laneherd inbox")
    return caller.name
