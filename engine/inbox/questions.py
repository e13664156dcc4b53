"""What an agent asks with `laneherd ask`, and what it or a coordinator shows the owner."""

import asyncio
from pathlib import Path

from pydantic import BaseModel, Field

from ...adapters.system import attachments
from ...core.errors import Refusal
from ...core.hashes import short_hash
from ...core.inbox.callers import Caller
from ...core.text import one_line, plain
from ...journal.db.conditions import under
from ...journal.db.transaction import Transaction
from ...journal.events import Subject, about_run
from ...journal.nights import put_request
from ...journal.records.inbox import RequestRecord
from ...journal.requests import MAX_OPTION, MAX_TEXT, RequestDetails, raise_request, withdraw
from ...journal.vetting import put_vetted
from ..services import Services
from ..steps.masks import mask_for

MAX_OPTIONS = 20
MAX_OPEN_QUESTIONS = 20


class ForTheOwner(BaseModel):
    directory: Path
    attachments: list[str] = []


class NewQuestion(BaseModel):
    id: int | None = None
    """Of the request, once the caller knows it."""
    step: str
    question: str = Field(min_length=1, max_length=MAX_TEXT)
    options: list[str] = Field(max_length=MAX_OPTIONS)
    seconds: float = Field(ge=0, le=60)
    shown: ForTheOwner | None = None
    """Of show-owner."""


async def ask(services: Services, caller: Caller, question: NewQuestion, project: str | None = None) -> RequestRecord:
    """Waits its `seconds` for the answer. A coordinator has no run, and so names the `project`."""
    if caller.kind == "owner" and question.shown:
        raise Refusal("show-owner is for a lane or a coordinator", "as a coordinator, add --as NAME")
    if caller.kind != "lane" and not question.shown:
        raise Refusal("only an agent inside a lane can ask", "see what has been asked: laneherd inbox")
    with services.journal.read() as tx:
        request = _own(tx, caller, question.id)
    id = (request or await _put(services, caller, question, project)).id
    return await services.journal.read_when(
        lambda tx: tx.requests.get(id), lambda request: request.state != "open", question.seconds
    )


def note_delivery(services: Services, caller: Caller, id: int) -> None:
    """The command has printed the answer, so no prompt repeats it."""
    with services.journal.write() as tx:
        if (request := _own(tx, caller, id)) and request.state != "open":
            tx.requests.update(request.id, delivered=True)


def _own(tx: Transaction, caller: Caller, id: int | None) -> RequestRecord | None:
    return tx.requests.find(key=under(_stem(caller)), id=id or 0, topic="ask")


def _stem(caller: Caller) -> str:
    return caller.name if caller.kind == "lane" else f"shown/{short_hash(str(caller))}"


def _vets_questions(services: Services, lane: Caller) -> bool:
    """A config that cannot be read keeps no question from the owner."""
    with services.journal.read() as tx:
        project = tx.runs.get(lane.name).project
    try:
        return services.checkout(project).config().vet_questions
    except Refusal:
        return False


async def _put(services: Services, caller: Caller, question: NewQuestion, project: str | None) -> RequestRecord:
    """What is asked again before its answer was heard is the same request."""
    mask, shown, files = await mask_for(services, caller), question.shown, ()
    text = plain(mask.text(question.question))
    options = tuple(one_line(mask.text(option), MAX_OPTION) for option in question.options)
    if shown:
        files = await asyncio.to_thread(attachments.keep, services.home, shown.directory, shown.attachments)
    vets = not (shown or project) and _vets_questions(services, caller)
    with services.journal.write() as tx:
        if project:
            about, stem = Subject(project), f"{_stem(caller)}/{project}"
        elif tx.steps.find(run=caller.name, key=question.step, state="started"):
            about = about_run(tx, tx.runs.get(caller.name))
            stem = f"{caller.name}/{question.step}#{'show' if shown else 'ask'}"
        else:
            raise Refusal("the step that this was started by has ended", "end your turn")
        asked = tx.requests.all(key=under(stem))
        for request in asked:
            same = request.text == text and (not shown or (request.options, request.attachments) == (options, files))
            if same and not request.delivered and request.state != "withdrawn":
                return request
        if shown and about.run:
            withdraw(tx, "a newer submission replaces it", key=under(stem))
        elif sum(request.state == "open" for request in asked) >= MAX_OPEN_QUESTIONS:
            next = "end your turn" if about.run else "wait for the owner: laneherd watch"
            raise Refusal(f"this {caller.kind} has {MAX_OPEN_QUESTIONS} open questions, which is the limit", next)
        key, kind = f"{stem}/{len(asked)}", "approval" if shown and not options else "question"
        why = shown and f"{'the agent' if about.run else caller} asks them to look at it"
        more = RequestDetails(options=options, escalation=why, attachments=files)
        if about.run and vets and tx.agents.find(run=about.run, step=question.step):
            return put_vetted(tx, tx.runs.get(about.run), question.step, key, kind, "ask", text, **more)
        if about.run:
            return put_request(tx, tx.runs.get(about.run), key, kind, "ask", text, **more)
        return raise_request(tx, about, key, kind, "ask", text, **more)
