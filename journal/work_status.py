"""What a piece of work is doing, and why. Every view takes it from here, so that no two of them disagree."""

from typing import Literal

from ..core.reasons import Reason
from ..core.text import one_line
from . import hosts
from .db.transaction import Transaction
from .integration_branches import last_landing
from .records.boards import BoardRecord, WorkRecord
from .records.merges import IN_LINE

LaneState = Literal["waiting", "working", "blocked", "parked", "merging", "done", "dropped", "failed"]


def board_state(tx: Transaction, board: BoardRecord) -> str:
    """One that has built everything is `unmerged`, and not `done`, until its integration branch has landed."""
    landing = last_landing(tx, board.project, board.base) if board.target and board.state == "done" else None
    return "unmerged" if landing and landing.state not in ("merged", "removed") else board.state


def stopped_reason(board: BoardRecord) -> Reason:
    if board.kind == "queue":
        return Reason.given("the board is stopped; laneherd queue resume continues it")
    return Reason.of("board_stopped")


def status_of(tx: Transaction, board: BoardRecord, work: WorkRecord) -> tuple[LaneState, Reason]:
    if work.state == "dropped":
        return "dropped", work.reason
    if request := tx.requests.find(work=work.id, state="open"):
        return "blocked", Reason.of("request", id=request.id, kind=request.kind, gist=one_line(request.gist, 120))
    run = tx.runs.find(id=work.run or "", ended=None)
    if run is None and work.state == "waiting":
        if board.state == "stopped":
            return "waiting", stopped_reason(board)
        return "waiting", work.reason or Reason.of("unscheduled")
    if run is None:
        return "done" if work.has_landed else "failed", work.reason
    if hosts.is_lost(tx, run.host) and not tx.merges.find(run=run.id, state="queued"):
        return "parked", Reason.of("host_lost", host=run.host, lane=work.definition.lane)
    if run.state in ("parked", "paused"):
        return "parked", stopped_reason(board) if run.reason.code == "board_stopped" else run.reason
    if work.state == "merged":
        waits = [run.reason] if run.state == "waiting" else []
        return "merging", Reason.of("finishing", work.reason, *waits)
    entry = tx.merges.find(run=run.id, state=IN_LINE)
    if entry and entry.state == "held":
        return "parked" if entry.reason.code == "board_stopped" else "waiting", entry.reason
    if entry and entry.reason.code == "in_batch":
        return "merging", entry.reason
    state = run.activity if run.state == "running" or run.activity == "merging" else "waiting"
    if state == "working" and (reports := tx.events.all(run=run.id, kind="lane.progress")):
        return state, Reason.of("reported", run.reason, report=reports[-1].text)
    return state, run.reason
