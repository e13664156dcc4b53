"""The page of the queue of prompts, and what its buttons do."""

from asyncio import to_thread
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from fastapi import APIRouter, Request
from fastapi.responses import RedirectResponse, Response
from pydantic import BaseModel

from ...adapters.system.home import PAGES
from ...core.errors import Refusal
from ...core.text import one_line
from ...engine.boards.prompt_queue import EntryOrder, NewEntry, add_entry, order_entry, pause_queue
from ...engine.runs.orders import NewRun, start_run
from ...engine.services import Services
from ...journal import hosts, prompt_queue
from ...journal.records.boards import ProjectRecord
from ..api.access import Engine
from ..views.queue import entry_views
from .actions import OWNER
from .live_pages import live
from .rendering import render

router = APIRouter(prefix=PAGES + "/queue")


class QueueForm(BaseModel):
    verb: Literal["run", "pause", "resume"]


@router.get("")
async def page(request: Request, services: Engine, project: str = "") -> Response:
    with services.journal.read() as tx:
        projects = hosts.projects_here(tx)
    if projects and not project:
        # An open page must keep its project, or a prompt that is half typed could go to another.
        return RedirectResponse(f"{router.prefix}?project={quote(projects[0].name, safe='')}")
    return await live(request, services, lambda: to_thread(_draw, services, project))


def _draw(services: Services, name: str) -> str:
    with services.journal.read() as tx:
        projects = hosts.projects_here(tx)
        if not name:
            return render("queue", project=None)
        if (project := next((each for each in projects if each.name == name), None)) is None:
            raise Refusal(f'there is no project "{one_line(name, 60)}"', "look at the overview")
        is_stopped = any(board.state == "stopped" for board in prompt_queue.open_boards(tx, project.id))
        entries, takers = entry_views(tx, project.id), prompt_queue.takers(tx, project.id)
    try:
        agents, problem = services.checkout(project.id).config().agents, None
    except Refusal as refusal:
        agents, problem = None, refusal.cause
    return render(
        "queue", project=project, projects=[each.name for each in projects], entries=entries, takers=takers,
        is_stopped=is_stopped, agents=agents, problem=problem,
    )  # fmt: skip


@router.post("/{project}")
async def steer(project: str, form: QueueForm, services: Engine) -> None:
    record = _project(services, project)
    if form.verb != "run":
        pause_queue(services, project, form.verb == "pause", str(OWNER))
        return
    with services.journal.read() as tx:
        if prompt_queue.takers(tx, project):
            raise Refusal("the queue is running already", "load the page again")
    start_run(services, project, NewRun(directory=Path(record.root), env={}, pipeline="queue", inputs={}))


@router.post("/{project}/add")
async def add(project: str, form: NewEntry, services: Engine) -> dict[str, str]:
    entry = await add_entry(services, _project(services, project).id, form)
    return {"said": f"Entry {entry.id} is queued."}


@router.post("/{project}/order")
async def order(project: str, form: EntryOrder, services: Engine) -> None:
    order_entry(services, (project,), form)


def _project(services: Services, id: str) -> ProjectRecord:
    with services.journal.read() as tx:
        if found := tx.projects.find(id=id):
            return found
    raise Refusal("there is no such project, or no longer", "load the page again")
