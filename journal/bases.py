"""What it means for work when commits leave the branch that it is merged into."""

from collections.abc import Sequence

from ..core.scheduling.sorting import Sorting
from ..core.scheduling.work import PhaseRef
from . import budgets, runs, sorting, works
from .db.transaction import Transaction
from .dropped import take_off
from .due import wake_boards, wake_parked
from .events import about_board, emit
from .integration_branches import last_landing
from .records.boards import BoardRecord, WorkRecord
from .records.runs import LIVE

MAX_DROPPED = 1000
_SETTLED = ("merged", "dropped", "removed")
RECHECKED_FOR = 7 * 86400
"""After its merge, and then for as long as its plan is being built. Code that goes later has had its time."""


def to_recheck(tx: Transaction, board: BoardRecord) -> list[WorkRecord]:
    """The work whose place on the board's base branch is kept track of."""
    is_active = board.state in ("running", "stopped")
    if board.target and not is_active:
        landing = last_landing(tx, board.project, board.base)
        if not (landing and landing.state in ("started", "failed", "abandoned")):
            return []
    building = tx.budgets.find(id=budgets.of_board(board.id)) if is_active and board.kind == "plan" else None
    oldest = (building.since if building else tx.now) - RECHECKED_FOR
    recent = {work for work, ended in tx.runs.values("work ended", board=board.id) if (ended or tx.now) > oldest}
    merged = tx.works.all(board=board.id, state=("merged", "undone", "dropped")) if recent or building else []
    merged = [work for work in merged if work.state != "dropped" or work.is_reverted_by_hand or work.is_cut_out]
    recent |= {work.id for work in merged if work.is_leaving}
    # A phase that was ticked by hand has no merge that could grow old.
    return [work for work in merged if not work.is_plan and (work.id in recent or (building and not work.merged_as))]


def note_dropped(tx: Transaction, boards: Sequence[BoardRecord], commits: Sequence[str]) -> None:
    """These have left the base branch, and any work that has begun may have taken them in."""
    ids = tuple(board.id for board in boards)
    for work in tx.works.all(board=ids, state=("started", "waiting", "failed", "abandoned")):
        has_taken_in_base = work.head not in (None, work.carries)
        if work.is_plan and work.state == "started" and (work.start in commits or has_taken_in_base):
            # The board makes the commit of its plan, or of its tasks' statuses, anew.
            works.remove(tx, work)
            runs.end_run(tx, str(work.run), "cancelled", f"{tx.boards.get(work.board).base} has been rewritten")
        elif work.state == "started" or work.start:
            tx.works.update(work.id, dropped=tuple(dict.fromkeys([*commits, *work.dropped]))[:MAX_DROPPED])


def mark_undone(tx: Transaction, id: int, how: str, *, is_a_revert: bool = False) -> None:
    work = tx.works.get(id)
    if work.state != "merged":
        return
    board = tx.boards.get(work.board)
    if work.is_leaving:
        take_off(tx, id)
        wake_boards(tx, board.project)
        return
    if is_a_revert and work.lane and sorting.is_on_its_branch(tx, board, work):
        _drop_reverted(tx, board, work, how)
        return
    work = works.undo(tx, work, how)
    if work.run:
        runs.end_run(tx, work.run, "cancelled", f"its work {work.reason}")
    if board.kind == "queue":
        # Its entry fails instead, since no `start` would ever take the board up again.
        tx.boards.update(board.id, due=True)
    elif board.path and board.state == "done":
        tx.boards.update(board.id, state="failed", ended=tx.now)
    wake_boards(tx, board.project)


def _drop_reverted(tx: Transaction, board: BoardRecord, work: WorkRecord, how: str) -> None:
    """A person's revert counts as a drop. Dependants that are merged stay, since the person has left them."""
    title, going = work.definition.title, sorting.with_dependants(tx, board, [sorting.Going(work)], again=False)
    board = sorting.reopen_board(tx, board, f"{title} is reverted by hand")
    kept = {"how": f"by hand: {how}", "why": "", "by_hand": True, "causes": (), "again": False, "rebuilt": None}
    works.drop(tx, work, (work.sorting or Sorting()).model_copy(update=kept))
    runs.end_run(tx, str(work.run), "cancelled", "its work is dropped")
    emit(tx, about_board(board), "board.dropped", f"{title} is dropped by hand: {how}")
    for each in (each for each in going if each.why and each.work.state != "merged"):
        sorting.mark_for_sorting(tx, each.work, Sorting(how=f"with {title}", why=each.why, causes=(work.key,)))


def mark_present(tx: Transaction, id: int, commit: str | None) -> None:
    before = tx.works.get(id)
    if before.is_reverted_by_hand or before.is_cut_out:
        sorting.reopen_board(tx, tx.boards.get(before.board), f"{before.definition.title} is back")
        works.restore(tx, before, commit)
        return
    if before.state not in ("merged", "undone") or (before.state, before.merged_as) == ("merged", commit):
        return
    board = tx.boards.get(before.board)
    works.restore(tx, before, commit)
    if before.state == "undone":
        if board.state == "failed" and all(row.state in _SETTLED for row in tx.works.all(board=board.id)):
            tx.boards.update(board.id, state="done", ended=tx.now)
        wake_boards(tx, board.project)
        wake_parked(tx, board.project)


def undone_on(tx: Transaction, board: int) -> list[WorkRecord]:
    """Work that was merged and has left the base branch, and the rows that build such work anew."""
    former = tx.works.all(board=board, state=("undone", "removed"))
    phases = {phase for row in former if row.merged_as for phase in row.definition.builds}
    unmerged = tx.works.all(board=board, state=("waiting", "started", "failed", "abandoned")) if phases else []
    anew = [row for row in unmerged if row.definition.builds & phases]
    return [*(row for row in former if row.state == "undone"), *anew]


def undone_below(tx: Transaction, work: WorkRecord, undone: Sequence[WorkRecord]) -> list[WorkRecord]:
    """Those of `undone` that the work builds on, directly or not."""
    if not (work.lane and undone):
        return []
    rows = [row for row in tx.works.all(board=work.board) if row.lane and row.state != "removed"]
    below, wanted = dict[int, WorkRecord](), work.definition.builds_on
    while found := [row for row in rows if row.id not in below and row.definition.builds & wanted]:
        below |= {row.id: row for row in found}
        wanted = frozenset[PhaseRef]().union(*(row.definition.builds_on for row in found))
    return [row for row in below.values() if row in undone]


def redo_undone(tx: Transaction, board: BoardRecord, ticket: str | None) -> None:
    """At a `start`, or for one ticket at its launch. Work that builds on what is undone gives up its lane and its
    Writes set, and keeps its branch."""
    undone = [work for work in tx.works.all(board=board.id, state="undone") if ticket in (None, work.definition.ticket)]
    for run in tx.runs.all(board=board.id, state=LIVE):
        work = tx.works.get(run.work) if run.work else None
        if work and work.state == "started" and (below := undone_below(tx, work, undone)):
            works.put_back(tx, work)
            runs.end_run(tx, run.id, "cancelled", f"{below[0].definition.title} is built again first")
    for work in undone:
        works.remove(tx, work)
