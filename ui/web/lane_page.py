"""The page of one lane: its present work, its agents, its changes and its runs."""

from asyncio import to_thread

from ...core.errors import Refusal
from ...core.text import one_line
from ...engine.services import Services
from ...journal.boards import rows_of
from ...journal.db.transaction import Transaction
from ...journal.holds import holds_on
from ...journal.orders import can_be_retried
from ...journal.records.boards import WorkRecord
from ..views.boards import LaneView
from ..views.forge import HoldView
from ..views.herd import placed
from ..views.progress import Surveyor
from .changes import changes_of
from .conversations import conversations
from .details import board_numbered
from .rendering import render
from .run_page import MAX_ITEMS, run_values
from .work_changes import commits_of, work_comparison


async def lane_page(services: Services, ui_url: str, id: int, name: str, page: int = 1) -> str:
    with services.journal.read() as tx:
        board = placed(tx, record := board_numbered(tx, id), ui_url)
        if (lane := next((lane for lane in board.lanes if lane.name == name), None)) is None:
            raise Refusal(f'the board {board.name} has no lane "{one_line(name, 60)}"', "look at the overview")
        work = _present_work(tx, id, lane)
        titles = {each.id: each.definition.title for each in tx.works.all(board=id, lane=work.lane)}
        runs = sorted(tx.runs.all(work=tuple(titles)), key=lambda run: -run.started)
        own = tuple(run.id for run in runs if run.work == work.id)
        run = tx.runs.find(id=work.run or "")
        of_its_runs = tx.agents.all(run=tuple(each.id for each in runs))
        agents = {each.id: each for each in [*tx.agents.all(lane=work.lane), *of_its_runs]}
        pull = tx.pulls.find(work=work.id)
        is_current = pull and (pull.head in (None, pull.shown.head) or not pull.stale)
        values = (run_values(tx, run, ui_url) if run else {"run": None}) | {
            "requests": tx.requests.all(board=id, lane=name, state="open"),
            "holds": [HoldView.of(tx, hold) for hold in holds_on(tx, record.project, work) if not work.has_landed],
            "runs": [(each, titles[each.work or 0]) for each in runs[:MAX_ITEMS]],
            "repairs": len(tx.events.all(board=id, run=own, kind="lane.repair")),
            "can_be_retried": bool(run and can_be_retried(tx, run)),
            "forge_checks": pull.shown.checks if pull and is_current else (),
            "tokens": sum(agent.tokens for agent in agents.values()),
            "cost": sum(agent.cost for agent in agents.values()),
        }
    return await to_thread(
        render,
        "lane",
        board=board,
        lane=lane,
        work=work,
        progress=await Surveyor(services.checkout(record.project).git, board.base_ref).progress(lane),
        conversations=await conversations(services, [*agents.values()]),
        page=page,
        **values,
        **await _changes(services, work),
    )


async def _changes(services: Services, work: WorkRecord) -> dict[str, object]:
    """A worktree can go at any moment, and the rest of the page is still worth seeing."""
    try:
        if comparison := work.run and await work_comparison(services, work):
            changes, commits = await changes_of(services, comparison), await commits_of(services, comparison)
            return {"changes": changes, "commits": commits, "unshown": None}
    except Refusal as refusal:
        return {"changes": None, "commits": [], "unshown": refusal.cause}
    return {"changes": None, "commits": [], "unshown": None}


def _present_work(tx: Transaction, board: int, lane: LaneView) -> WorkRecord:
    [record] = tx.lanes.all(board=board, name=lane.name)
    pairs = zip((work for work in rows_of(tx, board) if work.lane == record.id), lane.rows, strict=True)
    return next(work for work, row in pairs if (row.work, row.state) == (lane.work, lane.state))
