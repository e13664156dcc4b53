"""The API's routes for single tasks and tickets, and for a lane's reports."""

from pathlib import Path
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from ...adapters.backlogs.protocol import Backlog
from ...adapters.backlogs.tracker import TrackerBacklog
from ...adapters.project.task_files import PlanningFiles
from ...core.errors import Refusal
from ...core.inbox.callers import Caller, refuse_lanes
from ...core.text import one_line
from ...core.tickets.status_updates import Posting
from ...core.tickets.ticket import Ticket
from ...core.tickets.tracker_board import findings
from ...engine.arrival import Arrival
from ...engine.boards import start_board
from ...engine.boards.briefs import ticket_brief
from ...engine.boards.lookup import BoardChoice
from ...engine.boards.rows import FIRST_PORT
from ...engine.boards.ticket_launch import Launched, LaunchOptions, launch_ticket
from ...engine.boards.ticket_lookup import TicketName, candidates, find_ticket, open_board, works_named
from ...engine.inbox.decide import authorise
from ...engine.projects.registry import only_project, projects_at, registered
from ...engine.services import Services
from ...engine.steps.masks import mask_for
from ...engine.tickets.rows import is_on_offer
from ...journal import tickets
from ...journal.db.transaction import Transaction
from ...journal.events import about_run, emit
from ...journal.records.boards import ProjectRecord, WorkRecord
from .access import Calling, Engine

MAX_REPORT = 2000

router = APIRouter()


class LaunchBody(TicketName, LaunchOptions):
    pass


class Release(TicketName):
    reason: str = Field(max_length=2000)
    force: bool = False


class Linting(Arrival):
    ids: list[str] = Field(max_length=200)
    board: str | None = None


class TicketProblems(BaseModel):
    id: str
    url: str
    problems: list[str]


class ReportBody(BaseModel):
    text: str = Field(max_length=MAX_REPORT)


class Verdict(BaseModel):
    directory: Path
    topic: Literal["goal", "check"]
    text: str = Field(max_length=2000)
    relay: str | None = Field(max_length=20_000)


@router.post("/tickets/brief")
async def brief(named: TicketName, caller: Calling, services: Engine) -> dict[str, str]:
    project = await _project(services, named, caller, "read a brief")
    found = await find_ticket(services, project, named)
    if not found.ticket.trusted:
        raise Refusal(f"{found.ticket.key} gets no brief: {found.ticket.held}", "add them to trust in the board's file")
    with services.journal.read() as tx:
        works = works_named(tx, project.id, found.ticket.key)
        port = tx.lanes.get(works[-1].lane).port if works else FIRST_PORT
    row = found.backlog.work(found.ticket, found.backlog.lane(found.ticket.key))
    text = ticket_brief(
        row, found.ticket, await found.backlog.background(found.ticket), services.checkout(project.id), port
    )
    return {"id": found.ticket.key, "brief": text}


@router.post("/tickets/launch")
async def launch(wanted: LaunchBody, caller: Calling, services: Engine) -> Launched:
    return await launch_in(services, await _project(services, wanted, caller, "launch work"), wanted, caller)


async def launch_in(services: Services, project: ProjectRecord, wanted: LaunchBody, caller: Caller) -> Launched:
    found = await find_ticket(services, project, wanted)
    board = str(Path(project.root, found.chosen.path))
    wish = BoardChoice(directory=wanted.directory, board=board, launching=True)
    prospect = await start_board.plan_start(services, project, wish, caller.kind == "owner")
    with services.journal.write() as tx:
        return launch_ticket(tx, prospect, found.ticket, wanted, caller)


@router.post("/tickets/release")
async def release(wanted: Release, caller: Calling, services: Engine) -> dict[str, str | None]:
    project = await _project(services, wanted, caller, "release a ticket")
    if not (reason := one_line(wanted.reason, 500)):
        raise Refusal("the reason is empty", "say it in a few words")
    is_narrowed = wanted.board or wanted.root
    meant = candidates(services, project, wanted.directory, wanted.board, wanted.root, wanted.id) if is_narrowed else []
    if wanted.root and not wanted.board:
        meant = [each for each in meant if each.planning == PlanningFiles.at(wanted.directory, wanted.root)]
    with services.journal.write() as tx:
        works = [work for work in works_named(tx, project.id, wanted.id) if _is_taken(tx, work) or _is_launched(work)]
        works = [w for w in works if not is_narrowed or tx.boards.get(w.board).path in {each.path for each in meant}]
        if len(works) > 1:
            names = ", ".join(tx.boards.get(work.board).name for work in works)
            raise Refusal(f"several boards have {one_line(wanted.id)}: {names}", "name one with --board")
        for work in works:
            if _is_taken(tx, work):
                tickets.give_up(tx, work, "released", reason)
                return {"id": work.definition.ticket, "branch": work.branch}
            tx.works.update(work.id, launch=None)
            tx.boards.update(work.board, due=True)
            return {"id": work.definition.ticket, "branch": None}
        now = tx.now
    found = await find_ticket(services, project, wanted)
    key, claims = found.ticket.key, found.backlog.claims
    if (claim := await claims.of(key)) is None:
        raise Refusal(f"{key} is not claimed; its status is {one_line(found.ticket.status, 60)}", "laneherd status")
    if not wanted.force or caller.kind != "owner":
        raise Refusal(f"{key} is claimed by another run", "release it there; if that is gone, the owner adds --force")
    posting = Posting(stage="released", outcome=f"Released: {reason}", date=tickets.day(now))
    await found.backlog.post(key, claim, None, posting)
    await found.backlog.share(found.backlog.files(key))
    await claims.drop(key, claim)
    return {"id": key, "branch": None}


def _is_taken(tx: Transaction, work: WorkRecord) -> bool:
    return work.state != "merged" and tx.claims.find(id=work.id, held=True, begun=True) is not None


def _is_launched(work: WorkRecord) -> bool:
    return work.state == "waiting" and work.launch is not None


@router.post("/tickets/lint")
async def lint(wanted: Linting, caller: Calling, services: Engine) -> list[TicketProblems]:
    project = await _project(services, wanted, caller, "lint tickets")
    found: list[tuple[Backlog, Ticket]] = []
    for id in wanted.ids:
        one = await find_ticket(
            services, project, TicketName(directory=wanted.directory, env={}, id=id, board=wanted.board)
        )
        found.append((one.backlog, one.ticket))
    for chosen in [] if wanted.ids else candidates(services, project, wanted.directory, wanted.board, None, None):
        backlog = await open_board(services, project, chosen)
        found += [(backlog, ticket) for ticket in (await backlog.read()).tickets.values() if is_on_offer(ticket)]
    checked: list[TicketProblems] = []
    for backlog, ticket in found:
        if not isinstance(backlog, TrackerBacklog):
            raise Refusal(f"{ticket.key} is a task, and no ticket of a tracker", "laneherd validate")
        problems = findings(ticket, backlog.board.file.lint) if ticket.trusted else [str(ticket.held)]
        checked.append(TicketProblems(id=ticket.key, url=ticket.where, problems=problems))
    return checked


@router.post("/progress")
async def report(progress: ReportBody, caller: Calling, services: Engine) -> None:
    if caller.kind != "lane":
        raise Refusal(
            "only an agent inside a lane reports progress", "see what they have reported: laneherd watch --all"
        )
    if not progress.text.strip():
        raise Refusal("the report is empty", "say it in a few words")
    text = one_line((await mask_for(services, caller)).text(progress.text), MAX_REPORT)
    with services.journal.write() as tx:
        emit(tx, about_run(tx, tx.runs.get(caller.name)), "lane.progress", text)


@router.post("/planning/verdicts")
async def verdict(given: Verdict, caller: Calling, services: Engine) -> None:
    """Refuses unless the caller may approve that, and records it."""
    project = only_project(await projects_at(services, given.directory))
    with services.journal.write() as tx:
        authorise(tx, project.id, given.topic, given.text, caller, given.relay)


async def _project(services: Services, arrival: Arrival, caller: Caller, action: str) -> ProjectRecord:
    refuse_lanes(caller, action)
    return await registered(services, arrival)
