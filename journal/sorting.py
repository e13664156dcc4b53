"""Writes down what `drop`, `redo` and a rejection ask for, and has the board run for that.

Work that is merged is only marked here. `engine/boards/take_out.py` takes it off its branch.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from ..core.errors import Refusal
from ..core.scheduling import sorting
from ..core.scheduling.sorting import Sorting, titles
from ..core.scheduling.work import Work
from ..core.text import one_line, unused
from . import budgets, merges, runs, tickets, works
from .boards import free_ports, rows_of
from .db.conditions import at_least
from .db.transaction import Transaction
from .dropped import take_off
from .events import about_board, emit
from .integration_branches import last_landing
from .records.boards import BoardRecord, LaneRecord, WorkRecord

LAST = 1_000_000
"""The position of an errand."""


@dataclass(frozen=True)
class Going:
    work: WorkRecord
    why: str = ""
    """Empty for work that was named."""


def has_landed(tx: Transaction, board: BoardRecord) -> bool:
    """Whether its integration branch has been merged since it last ran."""
    last, began = last_landing(tx, board.project, board.base), tx.budgets.find(id=budgets.of_board(board.id))
    if not (board.target and last and last.state == "merged" and began) or board.state in ("running", "stopped"):
        return False
    return tx.runs.find(id=last.run, started=at_least(began.since)) is not None


def is_on_its_branch(tx: Transaction, board: BoardRecord, work: WorkRecord) -> bool:
    """Whether it is merged into the board's integration branch, and has not landed with that."""
    if not (board.target and work.state == "merged" and work.merged_into == board.base and work.run):
        return False
    landed = last_landing(tx, board.project, board.base, state="merged")
    return landed is None or tx.runs.get(str(landed.run)).started < tx.runs.get(work.run).started


def all_of_the_branch(tx: Transaction, board: BoardRecord) -> list[WorkRecord]:
    """What is on it, and what is still to go there."""
    if board.target is None or has_landed(tx, board):
        raise Refusal(f"{board.name} has no integration branch that waits", "name the work: laneherd drop P1")
    rows = [work for work in rows_of(tx, board.id) if work.state != "dropped"]
    return [
        work
        for work in rows
        if work.state != "merged" or (is_on_its_branch(tx, board, work) and work.definition.errand != "revert")
    ]


def with_dependants(tx: Transaction, board: BoardRecord, going: Sequence[Going], *, again: bool) -> list[Going]:
    """In the board's order. What was dropped by name is built again only by name."""
    rows, known = rows_of(tx, board.id), {each.work.key: each for each in going}
    definitions = [work.definition for work in rows]
    needing = sorting.dependants(definitions, known)
    for work in (work for work in rows if work.key not in known and work.reason.code != "ticked"):
        causes = work.sorting.causes if work.sorting else ()
        if work.state == "dropped" and not (again and causes):
            continue
        if need := needing.get(work.key):
            known[work.key] = Going(work, f"it needs {need.title}")
        elif work.state == "dropped" and any(each.work.key in causes for each in going):
            known[work.key] = Going(work, "it was dropped with that")
    if again:
        _leave_out_the_unbuildable(rows, known)
    return [known[work.key] for work in rows if work.key in known]


def _leave_out_the_unbuildable(rows: Sequence[WorkRecord], going: dict[str, Going]) -> None:
    definitions, by_key = [work.definition for work in rows], {work.key: work for work in rows}
    needs = sorting.prerequisites(definitions)
    lost = {work.key for work in rows if work.state in ("dropped", "undone", "failed", "abandoned")}
    while stuck := [
        (each, by_key[need.key])
        for each in going.values()
        if each.work.state != "merged"
        for need in needs[each.work.key]
        if need.key in lost and need.key not in going
    ]:
        each, need = stuck[0]
        if not each.why:
            cause = f"{each.work.definition.title} needs {need.definition.title}, which is not merged: {need.reason}"
            raise Refusal(one_line(cause, 500), "name that too")
        del going[each.work.key]


def order(
    tx: Transaction, board: BoardRecord, going: Sequence[Going], by: str, *, again: bool = False, hint: str = ""
) -> None:
    first = [each.work.definition for each in going if not each.why]
    what = f"{titles(first)} {'is' if len(first) == 1 else 'are'} {'built again' if again else 'dropped'}"
    board = run_again(tx, board, what)
    for each in going:
        hints = (hint,) if hint and not each.why else ()
        how = f"with {titles(first)}: {each.why}" if each.why else f"by {by}"
        causes = tuple(row.key for row in first) if each.why else ()
        mark(tx, tx.works.get(each.work.id), Sorting(how=how, causes=causes, again=again, hints=hints))
    others = [f"- {each.work.definition.title}: {each.why}" for each in going if each.why]
    text = "\n".join([f"{what}, by {by}" + (", and so is:" if others else ""), *others])
    emit(tx, about_board(board), "board.redo" if again else "board.dropped", text)


def mark(tx: Transaction, work: WorkRecord, wish: Sorting) -> None:
    before, is_leaving = work.sorting or Sorting(), bool(work.state == "merged" and work.merged_as)
    kept = {"hints": (*before.hints, *wish.hints), "earlier": before.earlier, "reverts": before.reverts}
    tx.works.update(work.id, sorting=wish.model_copy(update={**kept, "leaving": is_leaving}))
    reason = "its work is built again" if wish.again else f"its work is dropped {wish.how}"
    if is_leaving:
        tx.boards.update(work.board, taking_out=True)
        for revert in reverts_of(tx, work):
            if revert.state in ("failed", "abandoned"):
                works.reopen(tx, revert)
    else:
        if work.run and tx.claims.find(id=work.id, held=True) and work.state not in ("merged", "dropped", "undone"):
            tickets.give_up(tx, work, "released", reason)
        take_off(tx, work.id)
        # Without its revert, that work stays.
        for spared in tx.works.all(id=() if wish.again else before.reverts, state="merged"):
            tx.works.update(spared.id, sorting=None)
    if work.run:
        runs.end_run(tx, work.run, "cancelled", reason)


def reverts_of(tx: Transaction, work: WorkRecord) -> list[WorkRecord]:
    """Those that have yet to be merged."""
    unmerged = tx.works.all(board=work.board, state=("waiting", "started", "failed", "abandoned"))
    return [each for each in unmerged if each.sorting and work.id in each.sorting.reverts]


def run_again(tx: Transaction, board: BoardRecord, why: str) -> BoardRecord:
    """Its final request goes, with any approval of it. A board that had ended runs only for what is asked."""
    landing = last_landing(tx, board.project, board.base) if board.target else None
    if has_landed(tx, board):
        board = tx.boards.update(board.id, base=board.target, target=None, night=None)
    elif landing and landing.state in ("started", "failed", "abandoned"):
        works.remove(tx, landing)
        runs.end_run(tx, str(landing.run), "cancelled", why)
        merges.detach_pulls(tx, landing.id)
    if board.state in ("done", "failed"):
        if tx.budgets.find(id=budgets.of_board(board.id)):
            budgets.renew(tx, budgets.of_board(board.id))
        tx.boards.update(board.id, state="running", asked_only=True, proof=None, night=board.night and tx.now)
    # A pass of the loop that has read the board before this ends nothing.
    return tx.boards.update(board.id, due=True, round=board.round + 1)


def add_errand(
    tx: Transaction, board: BoardRecord, kind: Literal["revert", "fix"], title: str, plan: str, wish: Sorting
) -> WorkRecord:
    """In a lane of its own."""
    name = unused(kind, (lane.name for lane in tx.lanes.all(board=board.id)))
    lane = tx.lanes.add(LaneRecord(board=board.id, name=name, host=tx.here, port=next(free_ports(tx))))
    row = Work(key=f"errand:{name}", lane=name, title=one_line(title, 100), plan=plan, phases=(), errand=kind)
    tx.boards.update(board.id, due=True)
    return tx.works.add(
        WorkRecord(board=board.id, key=row.key, lane=lane.id, position=LAST, definition=row, sorting=wish)
    )


def follow_rejection(tx: Transaction, board: BoardRecord, request: int, reason: str, by: str, may_drop: bool) -> None:
    """Of the request to merge its integration branch."""
    rows = rows_of(tx, board.id)
    asked = sorting.read_rejection([work.definition for work in rows], reason)
    meant = all_of_the_branch(tx, board) if asked.drops_all else [w for w in rows if w.definition in asked.drops]
    if meant := [work for work in meant if work.state != "dropped"]:
        if not may_drop:
            raise relay_needed("drops work")
        refuse_unsortable(meant)
        order(tx, board, with_dependants(tx, board, [*map(Going, meant)], again=False), by)
    else:
        run_again(tx, board, f"request {request} is rejected")
    if asked.needs_an_agent:
        plan = next((work.definition.plan for work in rows), "")
        add_errand(tx, tx.boards.get(board.id), "fix", f"Changes asked for in request {request}", plan,
                   Sorting(hints=(reason,)))  # fmt: skip


def relay_needed(action: str) -> Refusal:
    way = 'ask the owner, then run it again with --relay "what they said"'
    return Refusal(f"a coordinator {action} only with the owner's words", way)


def refuse_unsortable(meant: Collection[WorkRecord]) -> None:
    for work in meant:
        title = work.definition.title
        if work.state == "merged" and work.reason.code == "ticked":
            cause = f"{title} is {work.reason}, and laneherd knows no commit of it"
            raise Refusal(cause, "revert it with git, or untick it and run laneherd start")
        if work.state == "merged" and work.definition.errand == "revert":
            raise Refusal(f'"{title}" is merged', "to have that work back, name it: laneherd redo P1")
