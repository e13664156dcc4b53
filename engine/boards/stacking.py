"""Gathers what the scheduler needs to stack work, and gives such work its lane and its brief."""

from collections.abc import Sequence

from ...core.scheduling.schedule import Start
from ...core.scheduling.stacks import Stacking
from ...core.text import ends_of, one_line, quoted, unused
from ...journal import stacks
from ...journal.boards import free_ports, rows_of
from ...journal.closing_words import hand_back_note
from ...journal.db.transaction import Transaction
from ...journal.records.boards import OFF_THE_BOARD, BoardRecord, LaneRecord, WorkRecord

_MAX_NOTE = 2000


def stacking_on(tx: Transaction, board: BoardRecord, unmerged: Sequence[WorkRecord], limit: int) -> Stacking:
    started = [work for work in unmerged if work.state == "started"]
    below = {work.key: {each.key for each in stacks.unmerged_below(tx, work)} for work in started if work.below}
    green = [work for work in started if limit and stacks.green_with_all_below(tx, work)]
    if not green:
        return Stacking(limit=0 if board.forked else limit, below=below)
    return Stacking(
        limit=limit,
        green={work.key for work in green},
        below=below,
        landing={work.key for work in green if _is_landing(tx, work)},
        barred={work.key: why for work in unmerged if (why := _why_barred(tx, board, work))},
    )


def place(tx: Transaction, work: WorkRecord, start: Start, unmerged: Sequence[WorkRecord]) -> WorkRecord:
    """Records what work that is about to start stands on, and the further lane that it needs."""
    below = tuple(each.id for each in unmerged if each.key in start.on)
    if below != work.below:
        work = tx.works.update(work.id, below=below)
    if not start.needs_a_lane:
        return work
    rows, home = rows_of(tx, work.board), work.definition.row_lane
    taken = {row.definition.row_lane for row in rows} | {
        row.definition.lane for row in rows if not row.has_landed or tx.runs.find(id=row.run or "", ended=None)
    }
    elsewhere = {lane.name for lane in tx.lanes.all(board=work.board) if lane.host != tx.here}
    name = unused(home, taken | elsewhere)
    lane = tx.lanes.find(board=work.board, name=name) or tx.lanes.add(
        LaneRecord(board=work.board, name=name, host=tx.here, port=next(free_ports(tx)))
    )
    row = work.definition.model_copy(update={"lane": name, "home": home})
    return tx.works.update(work.id, lane=lane.id, definition=row)


def about_the_stack(tx: Transaction, work: WorkRecord) -> str:
    """The end of its brief."""
    if not (below := stacks.unmerged_below(tx, work)):
        return ""
    lines = [
        "\n\n# What you build on\n",
        f"Your worktree has {one_line(', '.join(each.definition.title for each in below), 600)}, not merged yet."
        " Treat that as done, and as not yours. If it changes, laneherd brings the change to your worktree.",
    ]
    for lower in (each for each in below if each.id in work.below):
        if note := hand_back_note(tx, str(lower.run)):
            lines.append(f"\n{one_line(lower.definition.title)} handed back:\n{quoted(ends_of(note, _MAX_NOTE))}")
    return "\n".join(lines)


def runs_to_continue(tx: Transaction, work: WorkRecord, task: str) -> list[str]:
    """Those that have built it and then gave way, unless it is now asked for something else."""
    if not (work.run and stacks.has_given_way(tx, work)) or work.moved_from or work.sorting:
        return []
    before = tx.memos.find(run=work.run, key=stacks.ASKED_FOR)
    return [*stacks.continued_by(tx, work.run), work.run] if before and before.value == task else []


def _is_landing(tx: Transaction, work: WorkRecord) -> bool:
    if tx.requests.find(work=work.id, state="open"):
        return False
    return bool(tx.runs.get(str(work.run)).state == "running" or tx.merges.find(run=work.run, state="queued"))


def _why_barred(tx: Transaction, board: BoardRecord, work: WorkRecord) -> str | None:
    if board.forked:
        return "work from a fork is not stacked"
    if work.definition.errand:
        return "a revert, a fix or a ticket's redo is not stacked"
    if work.position == OFF_THE_BOARD:
        return f"{work.definition.title} may no longer be wanted"
    lane = tx.lanes.get(work.lane)
    hosts = {lane.host} if lane.worktree or work.moved_from else set[str]()
    hosts |= {tx.runs.get(work.run).host} if work.run and work.branch and not work.moved_from else set()
    return f"work is stacked only on the host that schedules it, {tx.here}" if hosts - {tx.here} else None
