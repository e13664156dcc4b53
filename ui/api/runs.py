"""The API's routes for runs."""

from fastapi import APIRouter

from ...engine.agents.metering import unenforced_in
from ...engine.runs.orders import NewRun, RunOrder, order_run, run_named, start_run
from ..views.runs import RunView
from .access import Addresses, Calling, Engine, Project, ProjectIds, not_for_lanes

LISTED = 50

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
