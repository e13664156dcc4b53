"""The pages of one lane, one run and one board."""

from collections import Counter

from ...core.errors import Refusal
from ...core.scheduling.graph import needs_of
from ...core.text import one_line
from ...engine.services import Services
from ...journal import events
from ...journal.boards import rows_of
from ...journal.db.transaction import Transaction
from ...journal.records.boards import BoardRecord
from ...journal.records.runs import RunRecord
from ...journal.runs import definition_of
from ...journal.skipping import needed_by_name
from ..views.agents import AgentView
from ..views.herd import placed
from ..views.progress import Surveyor
from ..views.runs import RunView
from ..views.status import EventView
from ..views.timeline import timeline
from .graphs import Node, graph_of
from .rendering import lane_path, render

MAX_ITEMS = 200


async def lane_page(services: Services, ui_url: str, id: int, name: str) -> str:
    with services.journal.read() as tx:
        board = placed(tx, record := board_numbered(tx, id), ui_url)
        if (lane := next((lane for lane in board.lanes if lane.name == name), None)) is None:
            raise Refusal(f'the board {board.name} has no lane "{one_line(name, 60)}"', "look at the overview")
        runs = [row.run for row in sorted(lane.rows, key=lambda row: row.work == lane.work) if row.run]
        values = _run_values(tx, tx.runs.get(runs[-1]), ui_url) if runs else {"run": None}
        requests = tx.requests.all(board=id, lane=name, state="open")
    progress = await Surveyor(services.checkout(record.project).git, board.base_ref).progress(lane)
    return render("lane", board=board, lane=lane, progress=progress, requests=requests, **values)


def run_page(services: Services, ui_url: str, id: str) -> str:
    with services.journal.read() as tx:
        if (run := tx.runs.find(id=id)) is None:
            raise Refusal(f'there is no run "{one_line(id, 60)}"', "laneherd runs --all")
        lane = events.about_run(tx, run).lane
        values = _run_values(tx, run, ui_url) | {"requests": tx.requests.all(run=id, state="open")}
    return render("run", lane_link=lane and run.board and (lane, lane_path(lane, run.board)), **values)


def board_page(services: Services, ui_url: str, id: int) -> str:
    with services.journal.read() as tx:
        board = placed(tx, board_numbered(tx, id), ui_url)
        rows, line = [work.definition for work in rows_of(tx, id)], timeline(tx, id)
    views = {lane.name: iter(lane.rows) for lane in board.lanes}
    nodes = {
        row.key: Node(
            row.title, f"{(state := next(views[row.lane]).state)} · {row.lane}", state, lane_path(row.lane, id)
        )
        for row in rows
    }
    return render("board", board=board, graph=graph_of(nodes, needs_of(rows)), timeline=line)


def board_numbered(tx: Transaction, id: int) -> BoardRecord:
    if board := 0 < id < 2**31 and tx.boards.find(id=id):
        return board
    raise Refusal(f"there is no board {id}", "look at the overview")


def _run_values(tx: Transaction, run: RunRecord, ui_url: str) -> dict[str, object]:
    steps = tx.steps.all(run=run.id, is_leaf=True)
    lane = tx.works.get(run.work).lane if run.work else None
    agents = {each.id: each for each in [*tx.agents.all(run=run.id), *tx.agents.all(lane=lane or 0)]}
    said = [(s.ended, s.label, s.result.get("message")) for s in steps if s.state == "succeeded" and s.ended]
    # An order to skip takes every step of that name.
    defined = [] if run.pruned else list(definition_of(tx, run.id).steps())
    uses = Counter(label for step in defined for label in set(step.labels))
    named = {s.label: s.labels[-1] for s in defined if s.labels and uses[s.labels[-1]] == 1}
    current = {each.label for each in [*steps[-1:], *(s for s in steps if s.state == "started")]}
    named = {label: name for label, name in named.items() if label in current and name not in run.skips}
    return {
        "run": RunView.of(tx, run, ui_url, with_steps=True),
        "is_paused": run.paused,
        "skippable": {label: name for label, name in named.items() if not needed_by_name(tx, run, name)},
        "agents": [AgentView.of(tx, agent) for agent in agents.values()],
        "said": [each for each in said if isinstance(each[2], str) and each[2].strip()][-MAX_ITEMS:],
        "told": tx.messages.all(agent=tuple(agents))[-MAX_ITEMS:],
        "events": [
            (EventView.of(tx, event), event, None) for event in tx.events.newest(MAX_ITEMS, board=run.board, run=run.id)
        ],
    }
