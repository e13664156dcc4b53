"""When each lane of a board was at work, and when it waited for a person."""

from dataclasses import dataclass

from ...journal.db.transaction import Transaction
from ...journal.records.boards import WorkRecord
from ...journal.records.runs import RunRecord
from ...journal.work_status import status_of


@dataclass(frozen=True)
class Stretch:
    start: float
    end: float
    state: str
    title: str
    run: str


@dataclass(frozen=True)
class Timeline:
    start: float
    end: float
    lanes: dict[str, list[Stretch]]

    @property
    def states(self) -> set[str]:
        return {each.state for own in self.lanes.values() for each in own}

    def percent(self, time: float) -> float:
        return round(100 * (time - self.start) / max(self.end - self.start, 1), 1)


def timeline(tx: Transaction, board: int) -> Timeline | None:
    """None until a lane has started."""
    works = {work.id: work for work in tx.works.all(board=board) if work.lane}
    asked = [request for request in tx.requests.all(board=board) if request.topic not in ("notice", "ask_when")]
    # In steps, so that a page is not drawn anew for every second that passes.
    now, lanes = tx.now // 10 * 10 + 10, dict[str, list[Stretch]]()
    for run in sorted(tx.runs.all(board=board), key=lambda run: run.started):
        if work := works.get(run.work or 0):
            row, state = work.definition, _state(tx, work, run)
            lanes.setdefault(row.lane, []).append(Stretch(run.started, run.ended or now, state, row.title, run.id))
            lanes[row.lane] += [
                Stretch(each.opened, each.closed or now, "blocked", f"request {each.id} ({each.kind})", run.id)
                for each in asked
                if each.run == run.id
            ]
    stretches = [each for own in lanes.values() for each in own]
    return Timeline(min(s.start for s in stretches), max(s.end for s in stretches), lanes) if lanes else None


def _state(tx: Transaction, work: WorkRecord, run: RunRecord) -> str:
    """How a run has ended says nothing of its work, which may have been merged by hand or reverted since."""
    if run.ended is None and (run.paused or run.state in ("paused", "parked")):
        return "parked"
    if run.id != work.run:
        return "failed" if run.ended else "working"
    state = status_of(tx, tx.boards.get(work.board), work)[0]
    return state if run.ended or state == "parked" else "working"
