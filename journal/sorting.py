"""Writes down what `drop`, `redo` and a rejection ask for, and has the board run for that.

Work that is merged is only marked here. `engine/boards/take_out.py` takes it off its branch.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from ..core.errors import Refusal
from ..core.scheduling import sorting
from ..core.scheduling.sorting import Sorting, titles
from ..core.scheduling.work import Work, phase_name
from ..core.text import one_line, unused
from . import budgets, merges, runs, tickets, works
from .boards import free_ports, rows_of
from .db.conditions import IS_SET, at_least
from .db.transaction import Transaction
from .dropped import take_off
from .events import about_board, emit
from .integration_branches import last_landing
from .records.boards import BoardRecord, LaneRecord, WorkRecord
from .records.inbox import RequestRecord

ERRAND_POSITION = 1_000_000
"""Below every row of a plan or a backlog."""


@dataclass(frozen=True)
class Going:
    """A piece of work that is about to be dropped or built again."""

    work: WorkRecord
    why: str = ""
    """Why it goes with the work that was named. Empty for that itself."""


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
    return awaits_landing(tx, board, work)


def awaits_landing(tx: Transaction, board: BoardRecord, work: WorkRecord) -> bool:
    """Whether the board has an integration branch, and that has not landed since this work began."""
    if board.target is None or work.merged_into not in (None, board.base):
        return False
    landed = last_landing(tx, board.project, board.base, state="merged")
    return landed is None or work.run is None or tx.runs.get(str(landed.run)).started < tx.runs.get(work.run).started


def all_of_the_branch(tx: Transaction, board: BoardRecord) -> list[WorkRecord]:
    """The work that is on the board's integration branch, or is still to go there."""
    if board.target is None or has_landed(tx, board):
        raise Refusal(f"{board.name} has no integration branch that waits", "name the work: laneherd drop P1")
    rows = [work for work in rows_of(tx, board.id) if work.state != "dropped"]
    return [
        work
        for work in rows
        if work.state != "merged" or (is_on_its_branch(tx, board, work) and work.definition.errand != "revert")
    ]


def boards_on_branch(tx: Transaction, board: BoardRecord) -> list[BoardRecord]:
    """All that merge into its integration branch, itself among them."""
    return tx.boards.all(project=board.project, base=board.base, target=IS_SET) if board.target else [board]


def refuse_dependants_elsewhere(tx: Transaction, board: BoardRecord, going: Sequence[Going]) -> None:
    """Another board's work would stay on the shared branch without what it needs."""
    builders = {phase: each.work for each in going for phase in each.work.definition.builds}
    ids = {each.work.id for each in going}
    for other in (other for other in boards_on_branch(tx, board) if other.id != board.id):
        for work in tx.works.all(board=other.id, state="merged"):
            row, stays = work.definition, work.id not in ids and not work.is_leaving
            needs = [builders[phase].definition for phase in row.builds_on if phase in builders]
            if needs and stays and is_on_its_branch(tx, other, work):
                cause = f"{row.title} of the board {other.name} needs {needs[0].title}, and is on {board.base} too"
                raise Refusal(cause, f"drop that first: laneherd drop {phase_name(row.phases[0])} --board {other.name}")


def with_dependants(tx: Transaction, board: BoardRecord, going: Sequence[Going], *, again: bool) -> list[Going]:
    """Adds the board's work that builds on these. What was dropped by name is built again only by name."""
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
    """A redo leaves out a dependant that also needs other work which is not merged, and refuses such named work."""
    definitions, by_key = [work.definition for work in rows], {work.key: work for work in rows}
    needs = sorting.prerequisites(definitions)
    for fix in (work for work in rows if work.definition.errand == "fix" and work.sorting):
        needs[fix.key] = [row for row in definitions if fix.sorting and row.key in fix.sorting.causes]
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
            raise Refusal(one_line(cause, 300), f"redo {need.definition.title} too, or first")
        del going[each.work.key]


def record_order(
    tx: Transaction, board: BoardRecord, going: Sequence[Going], by: str, *, again: bool = False, hint: str = "",
    request: int | None = None,
) -> None:  # fmt: skip
    """A `drop`, or with `again` a `redo`."""
    first = [each.work.definition for each in going if not each.why]
    what = f"{titles(first)} {'is' if len(first) == 1 else 'are'} {'built again' if again else 'dropped'}"
    board = reopen_board(tx, board, what)
    for each in going:
        hints = (hint,) if hint and not each.why else ()
        how = f"with {titles(first)}" if each.why else f"by {by}"
        causes = tuple(row.key for row in first) if each.why else ()
        wish = Sorting(how=how, why=each.why, causes=causes, again=again, hints=hints, request=request)
        mark_for_sorting(tx, tx.works.get(each.work.id), wish)
    others = [f"- {each.work.definition.title}: {each.why}" for each in going if each.why]
    text = "\n".join([f"{what}, by {by}" + (", and so is:" if others else ""), *others])
    emit(tx, about_board(board), "board.redo" if again else "board.dropped", text)


def mark_for_sorting(tx: Transaction, work: WorkRecord, wish: Sorting) -> None:
    """Work that is not merged is dropped or queued anew at once. Merged work waits to be taken off its branch."""
    before, is_leaving = work.sorting or Sorting(), bool(work.state == "merged" and work.merged_as)
    hints = before.hints if before.hints[-1:] == wish.hints else (*before.hints, *wish.hints)
    kept = {"hints": hints, "earlier": before.earlier, "reverts": before.reverts}
    tx.works.update(work.id, sorting=wish.model_copy(update={**kept, "leaving": is_leaving}))
    reason = "it was stopped, to be built again" if wish.again else f"its work is dropped {wish.told}"
    if is_leaving:
        tx.boards.update(work.board, taking_out=True)
        for revert in reverts_of(tx, work):
            if revert.state in ("failed", "abandoned"):
                works.reopen(tx, revert)
    else:
        if work.run and tx.claims.find(id=work.id, held=True) and work.state not in ("merged", "dropped", "undone"):
            tickets.give_up(tx, work, "released", reason)
        take_off(tx, work.id)
        for pull in tx.pulls.all(work=work.id, state="open"):
            # The watcher closes it.
            merges.touch_pull(tx, pull)
        # Dropping a revert calls off the drop that it was for.
        for spared in tx.works.all(id=() if wish.again else before.reverts, state="merged"):
            tx.works.update(spared.id, sorting=None)
    if work.run:
        runs.end_run(tx, work.run, "cancelled", reason)


def reverts_of(tx: Transaction, work: WorkRecord) -> list[WorkRecord]:
    """The reverts that take this work back, and have yet to be merged."""
    unmerged = tx.works.all(board=work.board, state=("waiting", "started", "failed", "abandoned"))
    return [each for each in unmerged if each.sorting and work.id in each.sorting.reverts]


def reopen_board(tx: Transaction, board: BoardRecord, why: str, *, renews_budget: bool = True) -> BoardRecord:
    """Withdraws its final request, with any approval. A board that had ended runs again, only for what is asked."""
    landing = last_landing(tx, board.project, board.base) if board.target else None
    if has_landed(tx, board):
        board = tx.boards.update(board.id, base=board.target, target=None, night=None)
    elif landing and landing.state in ("started", "failed", "abandoned"):
        works.remove(tx, landing)
        runs.end_run(tx, str(landing.run), "cancelled", why)
        merges.detach_pulls(tx, landing.id)
    if board.state in ("done", "failed"):
        if spent := tx.budgets.find(id=budgets.of_board(board.id)):
            budgets.renew(tx, spent.id)
            if not renews_budget:
                budgets.charge_to(tx, (spent.id,), spent.turns, spent.tokens, spent.cost)
        tx.boards.update(board.id, state="running", asked_only=True, proof=None, night=board.night and tx.now)
    # A pass of the loop that has read the board before this ends nothing.
    return tx.boards.update(board.id, due=True, round=board.round + 1)


def add_errand(
    tx: Transaction,
    board: BoardRecord,
    kind: Literal["revert", "fix"],
    title: str,
    plan: str,
    wish: Sorting,
    pipeline: str | None = None,
) -> WorkRecord:
    """Adds a row that no plan or backlog lists, in a lane of its own."""
    name = unused(kind, (lane.name for lane in tx.lanes.all(board=board.id)))
    lane = tx.lanes.add(LaneRecord(board=board.id, name=name, host=tx.here, port=next(free_ports(tx))))
    title = one_line(title, 100)
    row = Work(key=f"errand:{name}", lane=name, title=title, plan=plan, phases=(), errand=kind, pipeline=pipeline)
    tx.boards.update(board.id, due=True)
    return tx.works.add(
        WorkRecord(board=board.id, key=row.key, lane=lane.id, position=ERRAND_POSITION, definition=row, sorting=wish)
    )


def follow_rejection(tx: Transaction, board: BoardRecord, request: RequestRecord, is_the_owners: bool) -> None:
    """Drops the work that the rejection of a final request names, or gives its reason to an agent."""
    boards = boards_on_branch(tx, board)
    rows = [work for each in boards for work in rows_of(tx, each.id) if work.reason.code != "ticked"]
    asked = sorting.read_rejection([work.definition for work in rows], request.answer)
    meant = [work for work in rows if work.definition in asked.drops and work.state != "dropped"]
    if asked.drops_all:
        meant = [work for each in boards if not has_landed(tx, each) for work in all_of_the_branch(tx, each)]
    if meant and not is_the_owners:
        raise relay_needed("drops work")
    refuse_unsortable(meant)
    going = {
        each.id: with_dependants(tx, each, [Going(work) for work in meant if work.board == each.id], again=False)
        for each in boards
    }
    for each in (each for each in boards if going[each.id]):
        refuse_dependants_elsewhere(tx, each, [one for own in going.values() for one in own])
        record_order(tx, each, going[each.id], str(request.decided_by), request=request.id)
    if asked.needs_an_agent or not meant:
        # Else a coordinator could spend without end, by rejecting again and again.
        why = f"request {request.id} is rejected"
        board = reopen_board(tx, tx.boards.get(board.id), why, renews_budget=is_the_owners)
    if asked.needs_an_agent:
        plan = next((work.definition.plan for work in rows_of(tx, board.id)), "")
        wish = Sorting(hints=(request.answer,), request=request.id)
        add_errand(tx, board, "fix", f"Changes asked for in request {request.id}", plan, wish)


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
