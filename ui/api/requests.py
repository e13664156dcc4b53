"""The API's routes for the inbox, and for what lanes ask and show."""

import asyncio
from pathlib import Path
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from ...adapters.system import attachments
from ...core.errors import Refusal
from ...core.hashes import short_hash
from ...core.inbox.callers import Caller, Verb, refuse_lanes
from ...core.text import one_line, plain
from ...engine.forge.strangers import is_confirmation
from ...engine.inbox import decide
from ...engine.projects.registry import only_project, project_ids_at, projects_at
from ...engine.services import Services
from ...engine.steps.masks import mask_for
from ...journal.db import schema
from ...journal.db.transaction import Transaction, under
from ...journal.events import Subject, about_run
from ...journal.records.inbox import RequestRecord
from ...journal.requests import MAX_OPTION, MAX_REASON, escalate, raise_request, withdraw
from ..views.status import RequestView
from .access import Calling, Engine
from .long_polling import wait_until

MAX_TEXT = 20_000
MAX_OPTIONS = 20
MAX_OPEN_QUESTIONS = 20

router = APIRouter()


class Words(BaseModel):
    verb: Verb
    text: str = Field("", max_length=MAX_TEXT)
    relay: str | None = Field(None, max_length=MAX_TEXT)
    route: Literal["command", "demo"] = "command"


class Escalation(BaseModel):
    reason: str = Field(max_length=MAX_REASON)


class ShowOwnerBody(BaseModel):
    directory: Path
    attachments: list[str] = []


class Decided(RequestView):
    board_stopped: bool
    run_paused: bool


class QuestionBody(BaseModel):
    id: int | None = None
    """Of the request, once the caller knows it."""
    step: str
    question: str = Field(min_length=1, max_length=MAX_TEXT)
    options: list[str] = Field(max_length=MAX_OPTIONS)
    seconds: float = Field(ge=0, le=60)
    shown: ShowOwnerBody | None = None
    """Of show-owner."""


@router.get("/requests")
async def inbox(caller: Calling, services: Engine, directory: Path | None = None) -> list[RequestView]:
    projects = await project_ids_at(services, directory)
    with services.journal.read() as tx:
        archived = {run.id for run in tx.runs.all(archived=True, ended=None)}
        found = [request for request in tx.requests.all(project=projects, state="open") if request.run not in archived]
        return [RequestView.of(tx, request) for request in found if caller.kind != "lane" or request.run == caller.name]


@router.post("/requests/{id}")
async def settle(id: str, words: Words, caller: Calling, services: Engine) -> Decided:
    with services.journal.read() as tx:
        request = numbered(tx, id)
    if caller.kind == "coordinator" and words.verb != "reject" and is_confirmation(request):
        cause = f"only the owner can let a stranger's code run, so --relay does not settle request {request.id}"
        raise Refusal(cause, f"ask the owner to run: laneherd approve {request.id}")
    decided = await decide.settle(services, request, words.verb, words.text, caller, words.relay, words.route)
    with services.journal.read() as tx:
        view = RequestView.of(tx, decided)
        stopped, paused = tx.boards.find(id=request.board, state="stopped"), tx.runs.find(id=request.run, paused=True)
        return Decided(**dict(view), board_stopped=stopped is not None, run_paused=paused is not None)


@router.post("/requests/{id}/escalate")
async def hand_to_the_owner(id: str, escalation: Escalation, caller: Calling, services: Engine) -> RequestView:
    refuse_lanes(caller, "escalate a request")
    if not escalation.reason.strip():
        raise Refusal("the reason is empty", "say it in a few words")
    with services.journal.write() as tx:
        return RequestView.of(tx, escalate(tx, numbered(tx, id).id, escalation.reason, str(caller)))


@router.post("/questions")
async def ask(question: QuestionBody, caller: Calling, services: Engine) -> RequestView:
    """Waits for the answer."""
    if caller.kind == "owner" and question.shown:
        raise Refusal("show-owner is for a lane or a coordinator", "as a coordinator, add --as NAME")
    if caller.kind != "lane" and not question.shown:
        raise Refusal("only an agent inside a lane can ask", "see what has been asked: laneherd inbox")
    with services.journal.read() as tx:
        request = _own(tx, caller, question.id)
    id = (request or await _put(services, caller, question)).id
    await wait_until(services.journal, lambda tx: tx.requests.get(id).state != "open", question.seconds)
    with services.journal.read() as tx:
        return RequestView.of(tx, tx.requests.get(id))


@router.post("/questions/{id}/delivered")
async def delivered(id: int, caller: Calling, services: Engine) -> None:
    with services.journal.write() as tx:
        if (request := _own(tx, caller, id)) and request.state != "open":
            tx.requests.update(request.id, delivered=True)


def _own(tx: Transaction, caller: Caller, id: int | None) -> RequestRecord | None:
    return tx.requests.find(under(schema.requests.c.key, _stem(caller)), id=id or 0, topic="ask")


def _stem(caller: Caller) -> str:
    return caller.name if caller.kind == "lane" else f"shown/{short_hash(str(caller))}"


async def _put(services: Services, caller: Caller, question: QuestionBody) -> RequestRecord:
    files: tuple[str, ...] = ()
    mask = await mask_for(services, caller)
    question = question.model_copy(
        update={"question": mask.text(question.question), "options": mask.value(question.options)}
    )
    projects = await projects_at(services, question.shown.directory) if question.shown and caller.kind != "lane" else []
    if caller.kind != "lane":
        only_project(projects)
    if shown := question.shown:
        files = await asyncio.to_thread(attachments.keep, services.home, shown.directory, shown.attachments)
        with services.journal.read() as tx:
            in_use = {each for request in tx.requests.all(state="open") for each in request.attachments}
        await asyncio.to_thread(attachments.drop_old, services.home, in_use)
    with services.journal.write() as tx:
        if projects:
            return _raise(tx, Subject(projects[0].id), f"{_stem(caller)}/{projects[0].id}", question, files, caller)
        if not tx.steps.find(run=caller.name, key=question.step, state="started"):
            raise Refusal("the step that this was started by has ended", "end your turn")
        stem = f"{caller.name}/{question.step}#{'show' if shown else 'ask'}"
        return _raise(tx, about_run(tx, tx.runs.get(caller.name)), stem, question, files, caller)


def _raise(
    tx: Transaction, about: Subject, stem: str, question: QuestionBody, files: tuple[str, ...], caller: Caller
) -> RequestRecord:
    """What is asked again before its answer was heard is the same request."""
    own, text = under(schema.requests.c.key, stem), plain(question.question)
    asked, options = tx.requests.all(own), tuple(one_line(option, MAX_OPTION) for option in question.options)
    for request in asked:
        same = request.text == text and (
            not question.shown or (request.options, request.attachments) == (options, files)
        )
        if same and not request.delivered and request.state != "withdrawn":
            return request
    if question.shown and about.run:
        withdraw(tx, "a newer submission replaces it", own)
    elif sum(request.state == "open" for request in asked) >= MAX_OPEN_QUESTIONS:
        next = "end your turn" if about.run else "wait for the owner: laneherd watch"
        raise Refusal(f"this {caller.kind} has {MAX_OPEN_QUESTIONS} open questions, which is the limit", next)
    kind = "approval" if question.shown and not options else "question"
    escalation = question.shown and f"{caller if not about.run else 'the agent'} asks them to look at it"
    key = f"{stem}/{len(asked)}"
    return raise_request(tx, about, key, kind, "ask", text, options=options, escalation=escalation, attachments=files)


def numbered(tx: Transaction, id: str) -> RequestRecord:
    if id.isascii() and id.isdigit() and len(id) < 18 and (request := tx.requests.find(id=int(id))):
        return request
    raise Refusal(f"there is no request {id}", "laneherd inbox")
