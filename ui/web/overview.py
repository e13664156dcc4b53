"""The overview of every project."""

from dataclasses import dataclass

from pydantic import BaseModel

from ...core.tickets.ticket import obstacle
from ...engine.services import Services
from ...engine.tickets.rows import ANOTHER, is_on_offer, ticket_rows
from ...journal.db.transaction import Transaction
from ...journal.integration_branches import last_landing
from ...journal.records.inbox import RequestRecord
from ..views.boards import LaneView
from ..views.herd import STATES, Herd, PlacedBoard, herd_of
from ..views.status import RequestView
from .rendering import render


class Search(BaseModel):
    q: str = ""
    project: str = ""
    state: str = ""

    def finds(self, state: str, *texts: str | None) -> bool:
        words = " ".join(filter(None, texts)).casefold()
        return self.state in ("", state) and all(word in words for word in self.q.casefold().split())


@dataclass(frozen=True)
class ReadyWork:
    board: PlacedBoard
    title: str
    why: str
    lane: str | None = None
    ticket: str | None = None


def overview(services: Services, ui_url: str, search: Search) -> str:
    with services.journal.read() as tx:
        projects = tx.projects.all()
        herd = herd_of(tx, [each for each in projects if search.project in ("", each.name)], ui_url)
        ready = [each for each in _ready(services, tx, herd) if search.finds("ready", each.title, each.board.name)]
        finals = [(board, request) for board in herd.boards if (request := _final_approval(tx, board.id))]
    # The run that lands a branch would only repeat its request.
    runs = [run for run in herd.runs if run.id not in {request.run for _, request in finals}]
    lanes: dict[str, list[tuple[PlacedBoard, LaneView]]] = {state: [] for state in STATES}
    for board in herd.boards:
        for lane in (lane for lane in board.lanes if not _is_ready(lane)):
            if search.finds(lane.state, board.project, board.name, lane.name, lane.work, lane.reason, lane.branch):
                lanes[lane.state].append((board, lane))
    return render(
        "overview",
        herd=herd,
        search=search,
        failed=sum(lane.state == "failed" for board in herd.boards for lane in board.lanes),
        projects=[each.name for each in projects],
        requests=[
            r
            for r in herd.requests
            if any(search.finds(state, r.project, r.board, r.lane, r.kind, r.text) for state in _states_of(r))
        ],
        lanes=lanes,
        ready=ready,
        to_read=[board for board, _ in finals],
        runs=[run for run in runs if search.finds(run.state.replace("running", "working"), run.name, run.reason)],
    )


def _final_approval(tx: Transaction, id: int) -> RequestRecord | None:
    landing = last_landing(tx, board.project, board.base) if (board := tx.boards.get(id)).target else None
    return landing and next(iter(tx.requests.all(work=landing.id, kind="approval", state="open")), None)


def _states_of(request: RequestView) -> tuple[str, ...]:
    return ("blocked", "failed") if request.kind == "failure" else ("blocked",)


def _is_ready(lane: LaneView) -> bool:
    return lane.state == "waiting" and any(row.ready for row in lane.rows)


def _ready(services: Services, tx: Transaction, herd: Herd) -> list[ReadyWork]:
    """What waits for a free lane; and the tickets, as last read, of a board that takes only what is launched."""
    found: list[ReadyWork] = []
    for board in herd.boards:
        found += [ReadyWork(board, lane.work, lane.reason, lane.name) for lane in board.lanes if _is_ready(lane)]
        seen = services.backlog_snapshots.get(board.id)
        if seen and board.state != "stopped" and tx.backlogs.get(board.id).launched_only:
            rows = ticket_rows(tx, board.id)
            found += [
                ReadyWork(board, f"{key} {ticket.shown_title}", "has not been launched", ticket=key)
                for key, ticket in seen.listed.tickets.items()
                if key not in rows and is_on_offer(ticket) and not ticket.unmet
                if not obstacle(ticket, ANOTHER if key in seen.claims else None, seen.pulls, None)
            ]
    return found
