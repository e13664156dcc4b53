"""Gathers the facts for `core.scheduling`, records what it decides, and ends a board that cannot go on."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace

from ...core.config.model import Lanes
from ...core.recap.text import recap_in_a_message
from ...core.scheduling.schedule import Claim, Facts, Start, Wait, schedule
from ...core.scheduling.work import PhaseRef
from ...core.text import counted, one_line
from ...journal import budgets, runs, works
from ...journal.bases import undone_below, undone_on
from ...journal.boards import rows_of, unmerged_rows
from ...journal.db.conditions import other_than, under
from ...journal.db.transaction import Transaction
from ...journal.events import about_board, emit
from ...journal.orders import cancel_proof
from ...journal.recap import recap_of
from ...journal.records.boards import BoardRecord, WorkRecord
from ...journal.records.runs import LIVE
from ...journal.requests import withdraw
from ...journal.stacks import has_given_way
from .gates import wait_for_gates
from .proof import wait_for_proof
from .stacking import place, stacking_on


@dataclass(frozen=True)
class Limits:
    """What a plan or a backlog tells the scheduler, beside its rows."""

    merged: Set[PhaseRef]
    held: Mapping[str, Wait]
    """By key, the work that must not start."""
    ranked: bool = False
    """The rows have the best first already."""
    most: int | None = None
    """How many more may start. None for any number."""
    is_closing: bool = False
    """Nothing more starts, and the rows keep the reasons that they had."""
    left_out: Mapping[str, str] = field(default_factory=dict[str, str])
    """By key, why a night does not build a row. Such a row is in nobody's way."""


def choose(tx: Transaction, board: BoardRecord, lanes: Lanes, limits: Limits) -> tuple[list[WorkRecord], bool]:
    """What may start now, and whether some work waits for something that can still happen without another `start`.

    All other waiting work gets its reason.
    """
    if limits.is_closing:
        return [], False
    unmerged = unmerged_rows(tx, board.id)
    for work in unmerged:
        if work.state == "waiting" and (why := limits.left_out.get(work.key)):
            works.leave_out(tx, work, why)
    unwanted = {work.key: work for work in unmerged if _is_unwanted(board, work)}
    asked = [work for work in unmerged if work.sorting and work.key not in unwanted]
    unmerged = [work for work in unmerged if work.key not in limits.left_out and work.key not in unwanted]
    waiting = {work.key: work for work in unmerged if work.state == "waiting"}
    facts = Facts(
        unmerged=[work.definition for work in unmerged],
        waiting=waiting.keys(),
        merged=limits.merged,
        claims=_claims(tx, board, unmerged),
        gates={key: wait for key, work in waiting.items() if (wait := wait_for_gates(tx, board, work))},
        seats=lanes.max - len(runs.at_work(tx, board.project)),
        held={
            **_unread(tx, waiting),
            **_on_undone(tx, board, waiting),
            **_on_unwanted(waiting, [*unwanted.values()]),
            **_on_earlier_orders(waiting, asked),
            **limits.held,
        },
        over_cap={key for key, work in waiting.items() if work.launch and work.launch.over_cap},
        ranked=limits.ranked,
        stacking=stacking_on(tx, board, unmerged, lanes.stack),
    )
    chosen, expects_more = list[WorkRecord](), False
    unproved = wait_for_proof(tx, board)
    for key, decision in schedule(facts).items():
        if unproved and (isinstance(decision, Start) or decision.on == "seat"):
            decision = unproved
        if isinstance(decision, Start) and len(chosen) == limits.most:
            decision = Wait("the goal's budget has no run left for it", "board")
        if isinstance(decision, Start) and (
            spent := budgets.exhaustion(tx, about_board(board), board.name, for_a_turn=True)
        ):
            decision = Wait(f"waits for the board's budget, request {spent.id}", "outside")
        if isinstance(decision, Wait) and has_given_way(tx, waiting[key]):
            decision = replace(decision, reason=f"{decision.reason}; it keeps what it has built")
        works.schedule(tx, waiting[key], decision)
        if isinstance(decision, Start):
            chosen.append(place(tx, waiting[key], decision, unmerged))
        else:
            expects_more |= decision.on != "board"
    return chosen, expects_more


def is_idle(tx: Transaction, board: BoardRecord) -> bool:
    return not tx.runs.find(board=board.id, state=LIVE)


def end_board(
    tx: Transaction,
    board: BoardRecord,
    is_failure: Callable[[Transaction, WorkRecord], bool] = lambda tx, work: True,
    *,
    has_a_landing: bool = False,
) -> bool:
    """False if it has a run, or has been stopped or started since `board` was read.

    `is_failure` is asked about the work that is not merged. A night that `has_a_landing` is told of by its request.
    """
    if not (tx.boards.find(id=board.id, state="running", round=board.round) and is_idle(tx, board)):
        return False
    rows = [work for work in rows_of(tx, board.id) if work.state != "dropped"]
    left = [work for work in rows if work.state != "merged"]
    state = "failed" if any(is_failure(tx, work) for work in left) else "done"
    withdraw(tx, "the board has ended", key=other_than(under(f"ticket/{board.id}")), board=board.id)
    cancel_proof(tx, tx.boards.update(board.id, state=state, ended=tx.now, asked_only=False), "the board has ended")
    lines = [f"{work.definition.lane}: {work.definition.title}: {one_line(str(work.reason))}" for work in left[:20]]
    if board.night is not None and not has_a_landing:
        lines = [recap_in_a_message(recap_of(tx, tx.boards.get(board.id)), with_figures=False)]
    if state == "failed":
        head = f"{board.name} cannot go on, with {len(left)} of {counted(len(rows), 'row')} not merged"
        lines.append("Next: laneherd start tries them again")
    else:
        head = f"{board.name}: {counted(len(rows) - len(left), 'row')} merged into {board.base}"
        if left:
            head += f", and {len(left)} left"
        if has_a_landing:
            # The board is done when that is merged.
            state, head = "built", f"{head}, which is checked and then waits for an approval to reach {board.target}"
    wakes = board.night is None or not has_a_landing
    emit(tx, about_board(board), f"board.{state}", "\n".join([head, *lines]), wakes=wakes)
    return True


def _is_unwanted(board: BoardRecord, work: WorkRecord) -> bool:
    """It is dropped, or its board runs only for a `drop`, a `redo` or a rejection that is not about it."""
    return work.state == "dropped" or (board.asked_only and work.sorting is None and work.state != "started")


def _on_unwanted(waiting: Mapping[str, WorkRecord], unwanted: Sequence[WorkRecord]) -> dict[str, Wait]:
    found: dict[str, Wait] = {}
    for key, work in waiting.items() if unwanted else ():
        if need := next((each for each in unwanted if each.definition.builds & set(work.definition.needs)), None):
            how = "is dropped" if need.state == "dropped" else "is not merged"
            found[key] = Wait(f"needs {need.definition.title}, which {how}", "board")
    return found


def _on_earlier_orders(waiting: Mapping[str, WorkRecord], asked: Sequence[WorkRecord]) -> dict[str, Wait]:
    """`asked` is the unmerged work that a `drop`, a `redo` or a rejection has asked for."""
    return {
        work.key: Wait(f'waits for "{first.definition.title}" to be merged', "board")
        for work in asked
        if work.key in waiting and (first := next((each for each in asked if _comes_before(each, work)), None))
    }


def _comes_before(first: WorkRecord, work: WorkRecord) -> bool:
    """Reverts come first and redone tickets next, one at a time. A fix also waits for the phases that are redone."""

    def place(each: WorkRecord) -> tuple[int, int]:
        return {"revert": 0, "redo": 1}.get(each.definition.errand or "", 2), each.id

    if first.definition.errand in ("revert", "redo"):
        return place(first) < place(work)
    is_redone = first.definition.errand is None and first.sorting is not None and first.sorting.earlier is not None
    return work.definition.errand == "fix" and is_redone and first.state in ("waiting", "started")


def _unread(tx: Transaction, waiting: Mapping[str, WorkRecord]) -> dict[str, Wait]:
    """Work that has moved, and whose merge nobody may have recorded."""
    return {
        key: Wait(f"waits for the watcher to read #{pull.number}", "outside")
        for key, work in waiting.items()
        if work.moved_from and (pull := tx.pulls.find(work=work.id, state="open", stale=True))
    }


def _on_undone(tx: Transaction, board: BoardRecord, waiting: Mapping[str, WorkRecord]) -> dict[str, Wait]:
    undone = undone_on(tx, board.id) if waiting else []
    return {
        key: Wait(f"builds on {below[0].definition.title}, which is no longer on {board.base}", "board")
        for key, work in waiting.items()
        if (below := undone_below(tx, work, undone))
    }


def _claims(tx: Transaction, board: BoardRecord, unmerged: list[WorkRecord]) -> list[Claim]:
    claims = [Claim(work.definition) for work in unmerged if work.state == "failed"]
    for run in tx.runs.all(project=board.project, state=LIVE):
        if (work := tx.works.find(id=run.work)) and work.lane:
            other = None if work.board == board.id else tx.boards.get(work.board).name
            claims.append(Claim(work.definition, other, merged=work.state == "merged"))
    return claims
