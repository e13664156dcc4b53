"""Which work a board's recap covers.

An integration branch may be used night after night, and by several boards. Each of its merges into the base branch
ends a period, and a recap covers the period in which its board last ran.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf

from .db.conditions import IS_SET, other_than
from .db.transaction import Transaction
from .integration_branches import end_of, landings_of, last_ran
from .records.boards import BoardRecord, WorkRecord
from .records.runs import RunRecord

MOST_MERGED = 200
"""Of a board without an integration branch, which may go on for years."""


@dataclass(frozen=True)
class RecapScope:
    rows: list[WorkRecord]
    """The board's own first, in its order."""
    runs: Mapping[int | None, Sequence[RunRecord]]
    """By work, the oldest first."""
    charged: list[WorkRecord] | None
    """The rows, and the attempts that a `redo` has replaced. None for all that the board has ever done."""
    earlier: int
    """How many of the board's rows were done before."""
    since: float
    landing: WorkRecord | None
    """The work that takes the integration branch to the base branch, or has taken it."""


def scope_of(tx: Transaction, board: BoardRecord) -> RecapScope:
    own = tx.works.all(board=board.id, lane=IS_SET)
    if not board.target:
        runs, current = _runs(tx, own), _current(own)
        landed = [work for work in current if work.has_landed and runs[work.id]]
        landed = sorted(landed, key=lambda work: runs[work.id][-1].ended or inf)[-MOST_MERGED:]
        rows = _in_order(board, [*landed, *(work for work in current if not work.has_landed)])
        return RecapScope(rows, runs, None, len(current) - len(rows), 0, None)

    ran, landings = last_ran(tx, board), landings_of(tx, board.project, board.base)
    landed_at = _merge_times(tx, landings)
    began, until = _latest(landed_at, ran), min((time for time in landed_at if time >= ran), default=inf)
    # A night that has a new branch begins after the board's earlier branches have landed.
    former = {work.merged_into for work in own if work.merged_into} - {board.base}
    since = _latest([began, *(t for b in former for t in _merge_times(tx, landings_of(tx, board.project, b)))], ran)

    others = tx.boards.all(project=board.project, id=other_than(board.id))
    sharing = [each.id for each in others if each.target and each.base == board.base]
    sharing = [id for id in sharing if began < last_ran(tx, tx.boards.get(id)) <= until]
    theirs = tx.works.all(board=tuple(sharing), lane=IS_SET)
    theirs += tx.works.all(board=tuple({each.id for each in others} - {*sharing}), lane=IS_SET, merged_into=board.base)
    runs = _runs(tx, known := [*own, *theirs])

    def is_of_the_period(work: WorkRecord) -> bool:
        if not runs[work.id] or work.merged_into not in (board.base, None):
            return False
        last = runs[work.id][-1]
        return (began if work.merged_into else since) < (last.ended or tx.now) and last.started <= until

    current = _current(known)
    rows = [w for w in current if (is_of_the_period(w) if w.has_landed else w.board in (board.id, *sharing))]
    landing = next((each for each in reversed(landings) if began < end_of(tx, each) <= until), None)
    return RecapScope(
        rows=_in_order(board, rows),
        runs=runs,
        charged=[*rows, *(w for w in known if w.state == "removed" and not w.has_landed and is_of_the_period(w))],
        earlier=sum(work.board == board.id for work in current) - sum(work.board == board.id for work in rows),
        since=since,
        landing=None if landing is None or landing.state == "removed" else landing,
    )


def last_merge_of(tx: Transaction, board: BoardRecord) -> float:
    """When its integration branch last reached the base branch, or 0."""
    return _latest(_merge_times(tx, landings_of(tx, board.project, board.base)), inf)


def _merge_times(tx: Transaction, landings: Sequence[WorkRecord]) -> list[float]:
    return [end_of(tx, each) for each in landings if each.state == "merged"]


def _latest(times: Sequence[float], before: float) -> float:
    return max((time for time in times if time < before), default=0)


def _current(works: Sequence[WorkRecord]) -> list[WorkRecord]:
    """Those on a board, and the merged ones that have left it and were not built again."""
    latest = {(work.board, work.key): work.id for work in works}
    return [w for w in works if w.state != "removed" or (w.has_landed and latest[w.board, w.key] == w.id)]


def _runs(tx: Transaction, works: Sequence[WorkRecord]) -> defaultdict[int | None, list[RunRecord]]:
    runs = defaultdict[int | None, list[RunRecord]](list)
    for run in sorted(tx.runs.all(board=tuple({w.board for w in works}), work=IS_SET), key=lambda run: run.started):
        runs[run.work].append(run)
    return runs


def _in_order(board: BoardRecord, rows: Sequence[WorkRecord]) -> list[WorkRecord]:
    return sorted(rows, key=lambda work: (work.board != board.id, work.board, work.position, work.id))
