"""The API's routes for the queue of prompts."""

from fastapi import APIRouter

from ...engine.boards.prompt_queue import EntryOrder, NewEntry, add_entry, order_entry, pause_queue
from ...engine.services import Services
from ..views.queue import EntryView, entry_views
from .access import Calling, Engine, Project, ProjectIds, Sent, not_for_lanes

router = APIRouter()


@router.get("/queue", dependencies=not_for_lanes("use the queue"))
async def entries(projects: ProjectIds, services: Engine) -> list[EntryView]:
    return _entries(services, projects)


@router.post("/queue/add", dependencies=not_for_lanes("change the queue"))
async def add(asked: NewEntry, project: Project, services: Engine) -> EntryView:
    entry = await add_entry(services, project.id, asked)
    return next(view for view in _entries(services, (project.id,)) if view.id == str(entry.id))


@router.post("/queue/order", dependencies=not_for_lanes("change the queue"))
async def give(order: EntryOrder, projects: ProjectIds, services: Engine) -> list[EntryView]:
    order_entry(services, projects, order)
    return _entries(services, projects)


@router.post("/queue/pause", dependencies=not_for_lanes("change the queue"))
async def pause(paused: Sent[bool], project: Project, caller: Calling, services: Engine) -> list[EntryView]:
    pause_queue(services, project.id, paused, str(caller))
    return _entries(services, (project.id,))


def _entries(services: Services, projects: tuple[str, ...]) -> list[EntryView]:
    with services.journal.read() as tx:
        return [view for project in projects for view in entry_views(tx, project)]
