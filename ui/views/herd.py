"""Every board, request and run at one moment, for the terminal view and the dashboard."""

from pydantic import BaseModel

from ...core.times import clock_time
from ...journal import hosts
from ...journal.boards import current_boards
from ...journal.db.conditions import either
from ...journal.db.transaction import Transaction
from ...journal.records.boards import BoardRecord, ProjectRecord
from ...journal.records.runs import LIVE
from ...journal.work_status import LaneState, board_state
from .boards import BoardView, LaneView, board_view
from .forge import HoldView
from .runs import RunView
from .stacks import bottom_up
from .status import RequestView

STATES: tuple[LaneState, ...] = ("blocked", "failed", "parked", "merging", "working", "waiting", "done", "dropped")
"""What needs the owner most comes first."""


class PlacedBoard(BoardView):
    id: int
    root: str
    base_ref: str

    @property
    def by_urgency(self) -> list[LaneView]:
        return sorted(self.lanes, key=lambda lane: STATES.index(lane.state))


class Herd(BaseModel):
    requests: list[RequestView] = []
    """Decisions before notices, the oldest first, and a stack from the bottom up."""
    boards: list[PlacedBoard] = []
    runs: list[RunView] = []
    """Those outside boards."""
    holds: list[HoldView] = []
    stale: list[str] = []
    """What cannot be read at present, so that what is shown of it may be old."""


def placed(tx: Transaction, board: BoardRecord, ui_url: str) -> PlacedBoard:
    where = {"id": board.id, "root": hosts.root_here(tx, board.project)}
    return PlacedBoard.model_validate(dict(board_view(tx, board, ui_url)) | where | {"base_ref": board.base_ref})


def herd_of(tx: Transaction, projects: list[ProjectRecord], ui_url: str, named: BoardRecord | None = None) -> Herd:
    """It has the current boards, or the one that is `named`."""
    ids = tuple(project.id for project in projects)
    boards = [board for board in current_boards(tx, ids) if board.path]
    finished = sorted((board for board in boards if board_state(tx, board) == "done"), key=lambda board: board.ended)
    shown = [named] if named else [board for board in boards if board not in finished] + finished[::-1]
    archived = {run.id for run in tx.runs.all(archived=True, state=LIVE)}
    everyone = tx.requests.all(project=ids, state="open")
    shown_requests = bottom_up(tx, [each for each in everyone if each.run not in archived])
    asked = sorted(shown_requests, key=lambda each: each.kind == "notice")
    with (
        tx.projects.held("id", ids),
        tx.boards.held("id", [board.id for board in boards]),
        tx.runs.held("id", [request.run or "" for request in asked]),
        tx.requests.known("work", {each.work for each in everyone if each.work}, everyone, state="open"),
        tx.requests.known("run", {each.run for each in everyone if each.run}, everyone, state="open"),
    ):
        requests, views = RequestView.all_of(tx, asked), [placed(tx, each, ui_url) for each in shown]
    outside = tuple(work.id for work in tx.works.all(state="started", lane=None) if work.outside)
    runs = tx.runs.all(either({"work": None}, {"work": outside}), project=ids, state=LIVE, archived=False)
    return Herd(
        requests=requests,
        boards=views,
        runs=[RunView.of(tx, run, ui_url) for run in runs],
        holds=[HoldView.of(tx, hold) for hold in tx.holds.all(project=ids, cleared=None)],
        stale=[
            f"The forge of {tx.projects.get(watch.id).name} has not answered since {clock_time(watch.down_since)}. "
            "Pull requests are shown as they were then."
            for watch in tx.watches.all(id=ids)
            if watch.down_since
        ],
    )
