"""The API's routes for runs, and for the queue of prompts."""

from typing import Annotated

from fastapi import APIRouter, Body

from ...engine.agents.metering import unenforced_in
from ...engine.runs.orders import NewRun, RunOrder, order_run, run_named, start_run
from ...engine.runs.prompt_queue import NewEntry, add_entry, move_entry, open_entries
from ...engine.services import Services
from ..views.runs import RunView
from .access import Addresses, Calling, Engine, Json, Project, ProjectIds, Sent, not_for_lanes

LISTED = 50
_FINISHED_SHOWN = 20

router = APIRouter()


class StartedRun(RunView):
    warnings: list[str]


@router.post("/runs", dependencies=not_for_lanes("start a run"))
async def start(asked: NewRun, project: Project, services: Engine, endpoints: Addresses) -> StartedRun:
    run = start_run(services, project.id, asked)
    warnings = unenforced_in(services, run)
    with services.journal.read() as tx:
        return StartedRun(**dict(RunView.of(tx, run, endpoints.ui_url)), warnings=warnings)


@router.get("/runs", dependencies=not_for_lanes("list runs"))
async def runs(everything: bool, projects: ProjectIds, services: Engine, endpoints: Addresses) -> list[RunView]:
    """The newest first: all that have not ended, and the latest that have."""
    with services.journal.read() as tx:
        found = sorted(tx.runs.all(project=projects, archived=(False, everything)), key=lambda run: -run.started)
        shown = [run for index, run in enumerate(found) if everything or index < LISTED or run.ended is None]
        return [RunView.of(tx, run, endpoints.ui_url) for run in shown]


@router.get("/run", dependencies=not_for_lanes("read a run"))
async def one(
    name: str, projects: ProjectIds, services: Engine, endpoints: Addresses, unlike: str | None = None
) -> RunView:
    """With `unlike`, waits a while for a state and reason other than that, and leaves the steps out."""
    return await services.journal.read_when(
        lambda tx: RunView.of(tx, run_named(tx, projects, name), endpoints.ui_url, with_steps=unlike is None),
        lambda view: f"{view.state}: {view.reason}" != unlike,
    )


@router.post("/run")
async def give(
    order: RunOrder, projects: ProjectIds, caller: Calling, services: Engine, endpoints: Addresses
) -> RunView:
    run = order_run(services, caller, projects, order)
    with services.journal.read() as tx:
        return RunView.of(tx, run, endpoints.ui_url)


@router.post("/queue/add", dependencies=not_for_lanes("change the queue"))
async def add(entry: NewEntry, project: Project, services: Engine) -> Json:
    add_entry(services, project.id, entry)
    return _entries(services, project.id)[-1]


@router.post("/queue", dependencies=not_for_lanes("use the queue"))
async def change(
    projects: ProjectIds,
    services: Engine,
    id: Annotated[int | None, Body(lt=2**60)] = None,
    position: Sent[int | None] = None,
) -> list[Json]:
    """Without an id it only lists."""
    if id is not None:
        move_entry(services, projects, id, position)
    return [entry for project in projects for entry in _entries(services, project)]


def _entries(services: Services, project: str) -> list[Json]:
    with services.journal.read() as tx:
        finished = tx.queued.all(project=project, state=("done", "failed"))
        entries = [*finished[-_FINISHED_SHOWN:], *open_entries(tx, project)]
    places = {entry.id: place for place, entry in enumerate((e for e in entries if e.state == "pending"), 1)}
    shown = {"slot", "prompt", "profile", "barrier", "state", "run", "result"}
    return [{"id": str(e.id), "position": places.get(e.id), **e.model_dump(include=shown)} for e in entries]
