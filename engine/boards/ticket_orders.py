"""What a caller can do with single tasks and tickets: read the brief, launch, release and lint them."""

from pathlib import Path

from pydantic import BaseModel, Field

from ...adapters.backlogs.protocol import Backlog
from ...adapters.backlogs.tracker import TrackerBacklog
from ...adapters.project.task_files import PlanningFiles
from ...core.errors import Refusal
from ...core.inbox.callers import Caller
from ...core.text import one_line
from ...core.tickets.status_updates import Posting
from ...core.tickets.ticket import Ticket
from ...core.tickets.tracker_board import findings
from ...journal import tickets
from ...journal.db.transaction import Transaction
from ...journal.records.boards import ProjectRecord, WorkRecord
from ..services import Services
from ..tickets.rows import is_on_offer
from . import start_board
from .briefs import ticket_brief
from .lookup import BoardChoice
from .rows import FIRST_PORT
from .ticket_launch import Launched, LaunchOptions, launch_ticket
from .ticket_lookup import TicketName, candidates, find_ticket, open_board, works_named


class TicketWish(TicketName, LaunchOptions):
    pass


class Release(TicketName):
    reason: str = Field(max_length=2000)
    force: bool = False


class Linting(BaseModel):
    directory: Path
    ids: list[str] = Field(max_length=200)
    board: str | None = None


async def brief_for(services: Services, project: ProjectRecord, named: TicketName) -> tuple[str, str]:
    """The ticket's key, and what its agent would be told."""
    found = await find_ticket(services, project, named)
    if not found.ticket.trusted:
        raise Refusal(f"{found.ticket.key} gets no brief: {found.ticket.held}", "add them to trust in the board's file")
    with services.journal.read() as tx:
        works = works_named(tx, project.id, found.ticket.key)
        port = tx.lanes.get(works[-1].lane).port if works else FIRST_PORT
    row = found.backlog.work(found.ticket, found.backlog.lane(found.ticket.key))
    background = await found.backlog.background(found.ticket)
    return found.ticket.key, ticket_brief(row, found.ticket, background, services.checkout(project.id), port)


async def launch(services: Services, caller: Caller, project: ProjectRecord, wanted: TicketWish) -> Launched:
    found = await find_ticket(services, project, wanted)
    board = str(Path(project.root, found.chosen.path))
    wish = BoardChoice(directory=wanted.directory, board=board, launching=True)
    prospect = await start_board.plan_start(services, project, wish, caller.kind == "owner")
    with services.journal.write() as tx:
        return launch_ticket(tx, prospect, found.ticket, wanted, caller)


async def release(
    services: Services, caller: Caller, project: ProjectRecord, wanted: Release
) -> tuple[str | None, str | None]:
    """The ticket's key, and the branch that keeps its work, if there is any."""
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
                return work.definition.ticket, work.branch
            tx.works.update(work.id, launch=None)
            tx.boards.update(work.board, due=True)
            return work.definition.ticket, None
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
    return key, None


async def lint(services: Services, project: ProjectRecord, wanted: Linting) -> list[tuple[Ticket, list[str]]]:
    """Each ticket with its problems. Without ids, all that are on offer."""
    found: list[tuple[Backlog, Ticket]] = []
    for id in wanted.ids:
        named = TicketName(directory=wanted.directory, env={}, id=id, board=wanted.board)
        one = await find_ticket(services, project, named)
        found.append((one.backlog, one.ticket))
    for chosen in [] if wanted.ids else candidates(services, project, wanted.directory, wanted.board, None, None):
        backlog = await open_board(services, project, chosen)
        found += [(backlog, ticket) for ticket in (await backlog.read()).tickets.values() if is_on_offer(ticket)]
    checked: list[tuple[Ticket, list[str]]] = []
    for backlog, ticket in found:
        if not isinstance(backlog, TrackerBacklog):
            raise Refusal(f"{ticket.key} is a task, and no ticket of a tracker", "laneherd validate")
        problems = findings(ticket, backlog.board.file.lint) if ticket.trusted else [str(ticket.held)]
        checked.append((ticket, problems))
    return checked


def _is_taken(tx: Transaction, work: WorkRecord) -> bool:
    return work.state != "merged" and tx.claims.find(id=work.id, held=True, begun=True) is not None


def _is_launched(work: WorkRecord) -> bool:
    return work.state == "waiting" and work.launch is not None
