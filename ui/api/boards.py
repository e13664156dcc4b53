"""The API's routes for projects, boards and their events."""

from contextlib import suppress
from pathlib import Path

from fastapi import APIRouter
from pydantic import BaseModel, Field

from ...core.errors import Refusal
from ...core.inbox.callers import refuse_lanes
from ...engine.arrival import Arrival
from ...engine.boards import start_board
from ...engine.boards.lookup import BoardChoice
from ...engine.forge.selection import watch_from_now
from ...engine.inbox import reports as reading
from ...engine.inbox.decide import stop_board
from ...engine.lanes.base_moves import notice_all_base_moves
from ...engine.projects.registry import boards_named, project_ids_at, projects_at, register, registered
from ...journal import events, hosts
from ...journal.db import schema
from ...journal.db.transaction import Transaction
from ...journal.records.inbox import EventRecord
from ...journal.records.runs import LIVE
from ..views import announcement as announcing
from ..views.billing import what_pays
from ..views.forge import ForgeView, HoldView
from ..views.read_model import board_view
from ..views.runs import RunView, WakeUpView
from ..views.status import BoardView, EventView, HostView, SourceView, Status
from .access import Addresses, Calling, Engine
from .long_polling import wait_until

router = APIRouter()


class Place(BaseModel):
    directory: Path
    board: str | None = None


class StartBody(Arrival, BoardChoice):
    pass


class Watching(Place):
    everything: bool
    seconds: float = Field(ge=0, le=60)


class StatusBlock(BaseModel):
    directory: Path
    digest: int = Field(ge=0, lt=2**31)
    printed: bool


class Started(BaseModel):
    id: int
    seq: int
    """The last event before this start."""


class BoardProgress(BaseModel):
    events: list[EventView]
    board: BoardView


@router.post("/projects")
async def arrive(arrival: Arrival, caller: Calling, services: Engine) -> list[str]:
    """Answers with the other projects that have work under way, and no environment of their own."""
    refuse_lanes(caller, "register a project")
    if project := await register(services, arrival.directory, arrival.env):
        # It is `start` that says what is wrong.
        with suppress(Refusal):
            await watch_from_now(services, project.id)
    with services.journal.read() as tx:
        busy = {run.project for run in tx.runs.all(state=LIVE, archived=False, host=tx.here)}
        return [
            project.root for project in hosts.projects_here(tx) if project.id in busy - services.environments.keys()
        ]


@router.post("/boards/announce")
async def announce(place: StartBody, caller: Calling, services: Engine) -> announcing.Announcement:
    prospect = await _prospect(place, caller, services)
    announcement = announcing.announce(prospect)
    announcement.runs += await what_pays(services.checkout(prospect.project.id), prospect.config, prospect.choices)
    return announcement


@router.post("/boards/start")
async def start(place: StartBody, caller: Calling, services: Engine) -> Started:
    prospect = await _prospect(place, caller, services)
    await start_board.prepare(services, prospect)
    with services.journal.write() as tx:
        seq = events.latest(tx)
        return Started(id=start_board.start(tx, prospect, place.limits(), place.until).id, seq=seq)


@router.post("/boards/stop")
async def stop(place: Place, caller: Calling, services: Engine) -> list[str]:
    refuse_lanes(caller, "stop a board")
    projects = await projects_at(services, place.directory)
    with services.journal.write() as tx:
        running = [b for b in boards_named(tx, projects, place.directory, place.board) if b.state == "running"]
        for board in running:
            stop_board(tx, board)
    return [board.name for board in running]


@router.get("/boards")
async def status(caller: Calling, services: Engine, endpoints: Addresses, directory: Path | None = None) -> Status:
    ids = await project_ids_at(services, directory)
    await notice_all_base_moves(services)
    with services.journal.read() as tx:
        own = {"id": tx.runs.get(caller.name).board} if caller.kind == "lane" else {}
        found = tx.boards.all(limit=None, project=ids, **own)
        live = [
            run
            for run in tx.runs.all(project=ids, state=LIVE, archived=False)
            if caller.kind != "lane" or run.id == caller.name
        ]
        return Status(
            boards=[board_view(tx, board, endpoints.ui_url) for board in found if board.path],
            runs=[
                RunView.of(tx, run, endpoints.ui_url) for run in live if not run.work or tx.works.get(run.work).outside
            ],
            wakeups=[
                WakeUpView.of(alarm) for alarm in tx.alarms.all(run=tuple(run.id for run in live), state="pending")
            ],
            holds=[HoldView.of(tx, hold) for hold in tx.holds.all(project=ids, cleared=None)],
            forges=[ForgeView.of(tx, watch, watch.site) for watch in tx.watches.all(id=ids) if watch.site],
            hosts=HostView.all(tx, ids),
            sources=[] if caller.kind == "lane" else SourceView.all(tx, ids),
        )


@router.get("/boards/{id}/progress")
async def progress(id: int, after: int, caller: Calling, services: Engine, endpoints: Addresses) -> BoardProgress:
    """Waits for events. It moves no cursor, so `watch` still gets them."""
    refuse_lanes(caller, "follow a board")
    fresh = schema.events.c.seq > after
    await wait_until(
        services.journal, lambda tx: tx.boards.get(id).state != "running" or tx.events.find(fresh, board=id)
    )
    with services.journal.read() as tx:
        return BoardProgress(
            events=[EventView.of(tx, event) for event in tx.events.all(fresh, board=id)],
            board=board_view(tx, tx.boards.get(id), endpoints.ui_url),
        )


@router.post("/reports")
async def reports(watching: Watching, caller: Calling, services: Engine) -> list[EventView]:
    """Waits for a report. It is given again until it is acknowledged."""
    refuse_lanes(caller, "read the reports")
    projects = await projects_at(services, watching.directory)

    def pending(tx: Transaction) -> list[EventRecord]:
        named = boards_named(tx, projects, watching.directory, watching.board)
        feeds = [*((board.project, board.id) for board in named), *((project.id, None) for project in projects)]
        return reading.pending(tx, caller, feeds, watching.everything)

    # A project that is not known yet has to be looked up again soon.
    await wait_until(services.journal, pending, watching.seconds if projects else min(watching.seconds, 1))
    with services.journal.read() as tx:
        return [EventView.of(tx, event) for event in pending(tx)]


@router.post("/reports/acknowledge")
async def acknowledge(seqs: list[int], caller: Calling, services: Engine) -> None:
    refuse_lanes(caller, "read the reports")
    with services.journal.write() as tx:
        reading.acknowledge(tx, caller, seqs)


@router.post("/reports/status")
async def status_block(block: StatusBlock, caller: Calling, services: Engine) -> bool:
    """Whether this reader's last report ended with the same one."""
    refuse_lanes(caller, "read the reports")
    projects = await project_ids_at(services, block.directory)
    with services.journal.write() as tx:
        return reading.is_last_status(tx, caller, projects, block.digest, block.printed)


async def _prospect(place: StartBody, caller: Calling, services: Engine) -> start_board.StartPlan:
    refuse_lanes(caller, "start a board")
    project = await registered(services, place)
    place.limits()
    return await start_board.plan_start(services, project, place, caller.kind == "owner")
