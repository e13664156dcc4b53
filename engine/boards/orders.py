"""What a caller can do with a board: start it, stop it, or start one of its rows ahead of the cap."""

from pathlib import Path

from ...core.errors import Refusal
from ...core.scheduling.budget import Budget
from ...core.scheduling.work import TicketLaunch
from ...journal import events, works
from ...journal.boards import rows_of, stop_board
from ...journal.records.boards import BoardRecord, ProjectRecord
from ..projects.registry import boards_named
from ..services import Services
from . import start_board
from .integration_branch import make_branch


async def start_planned(
    services: Services, plan: start_board.StartPlan, budget: Budget | None, until: float | None
) -> tuple[BoardRecord, int]:
    """Also returns the last event before this start."""
    if plan.into:
        await make_branch(services, plan.project.id, plan.site, plan.into, plan.tip)
    with services.journal.write() as tx:
        seq = events.latest(tx)
        return start_board.start(tx, plan, budget, until), seq


def stop_boards(services: Services, projects: list[ProjectRecord], directory: Path, name: str | None) -> list[str]:
    """Returns the names of those that were running."""
    with services.journal.write() as tx:
        running = [board for board in boards_named(tx, projects, directory, name) if board.state == "running"]
        for board in running:
            stop_board(tx, board)
    return [board.name for board in running]


def launch_row(services: Services, board: int, lane: str, title: str, why: str) -> None:
    """It goes over lanes.max, and past nothing else."""
    with services.journal.write() as tx:
        ready = (work for work in rows_of(tx, board) if work.ready and work.state == "waiting")
        work = next((work for work in ready if (work.definition.lane, work.definition.title) == (lane, title)), None)
        if work is None or tx.boards.get(board).state != "running":
            raise Refusal("that work no longer waits for a free lane", "look at its lane")
        works.launch(tx, work, TicketLaunch(profile=work.launch and work.launch.profile, over_cap=why), "owner")
