"""`drop` and `redo`: finds the work that is meant, says what goes with it, and gives the order."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, Field

from ...adapters.git import merging
from ...core.errors import Refusal
from ...core.inbox import vetting
from ...core.inbox.callers import Caller, refuse_lanes
from ...core.scheduling.sorting import named, overturning, titles
from ...core.text import one_line
from ...journal import hosts, merges, sorting
from ...journal.boards import rows_of
from ...journal.db.transaction import Transaction
from ...journal.integration_branches import board_landed_by, last_landing
from ...journal.records.boards import BoardRecord, ProjectRecord, WorkRecord
from ...journal.records.inbox import RequestRecord
from ...journal.requests import MAX_TEXT, request_numbered
from ...journal.sorting import Going
from ...journal.sorting_outcomes import after_rejection, has_its_budget_again
from ...journal.stacks import whole_start
from ...journal.work_status import board_state
from ..projects.registry import boards_named
from ..services import Services
from .take_out import TakeOut, catch_up_with_branches, plan_take_out, take_out


class Naming(BaseModel):
    """Which work, as the command line says it."""

    directory: Path
    names: list[str] = Field(default=[], max_length=1000)
    board: str | None = None
    everything: bool = False
    assumption: str | None = None


class SortOrder(BaseModel):
    again: bool = False
    hint: str = Field(default="", max_length=MAX_TEXT)
    agreed: list[int] | None = None
    """The work that the caller knows to go with it. If more would, nothing is done. None agrees to any."""
    relay: str | None = Field(default=None, max_length=MAX_TEXT)


class Affected(BaseModel):
    id: int
    lane: str
    work: str
    why: str
    """Empty for what was named."""
    is_reverted: bool
    revert: str | None
    """The lane of the revert that takes it back, once there is one."""


class Sorted(BaseModel):
    """The answer to a `drop` or a `redo`."""

    done: bool
    """False while the caller has yet to agree to what goes with it."""
    board: str
    base: str
    work: list[Affected]
    obstacle: str | None
    """Why an integration branch gets a revert."""
    asks_anew: bool
    is_stopped: bool
    renews_budget: bool
    """The board had ended, and may now spend its budget once more."""
    stay_done: list[str]
    """The reverted tickets, whose status laneherd does not change."""


def find_work(tx: Transaction, projects: list[ProjectRecord], naming: Naming) -> list[WorkRecord]:
    """All of it is on one board."""
    if naming.everything == bool(naming.names):
        raise Refusal("name either some work, or --all", "laneherd drop P3")
    if naming.board:
        boards = boards_named(tx, projects, naming.directory, naming.board)
    else:
        boards = [board for board in tx.boards.all(project=tuple(each.id for each in projects)) if board.path]
    found = [(board, meant) for board in boards if (meant := _meant(tx, board, naming)) is not None]
    if len(found := [each for each in found if board_state(tx, each[0]) != "done"] or found) > 1:
        raise Refusal(f"that is on several boards: {', '.join(b.name for b, _ in found)}", "name one with --board")
    if not found or not found[0][1]:
        raise _not_found(tx, boards, naming)
    return found[0][1]


def _not_found(tx: Transaction, boards: Sequence[BoardRecord], naming: Naming) -> Refusal:
    if naming.everything:
        return Refusal("no work waits on an integration branch", "name the work, as in laneherd drop P3")
    rows = [[work.definition for work in rows_of(tx, board.id)] for board in boards]
    if not (unknown := [f'"{name}"' for name in naming.names if not any(named(own, name) for own in rows)]):
        return Refusal("that work is on different boards", "name the work of one board at a time")
    where = f" of {naming.board}" if naming.board else ""
    cause = f"no phase, ticket or lane{where} is named {' or '.join(unknown)}"
    return Refusal(one_line(cause, 300), "laneherd status shows the names; give each by itself, as in P1 P4")


def _meant(tx: Transaction, board: BoardRecord, naming: Naming) -> list[WorkRecord] | None:
    if naming.everything:
        return sorting.all_of_the_branch(tx, board) if board.target and not sorting.has_landed(tx, board) else None
    rows = rows_of(tx, board.id)
    found = [{row.key for row in named([work.definition for work in rows], name)} for name in naming.names]
    return [work for work in rows if any(work.key in keys for keys in found)] if all(found) else None


def overturn(tx: Transaction, id: str, instead: str) -> tuple[WorkRecord, str]:
    """The work to redo, as its board has it now, and the hint."""
    request = request_numbered(tx, id)
    is_vetted = request.route == vetting.ROUTE
    if not (request.work and (request.is_assumption or is_vetted)):
        listing = "laneherd decisions --route night lists assumptions, and --route vetting an agent's answers"
        raise Refusal(f"request {request.id} is no assumption", listing)
    if not instead.strip():
        raise Refusal("an assumption is overturned with what you want instead", "say that with --hint")
    made_by = tx.works.get(request.work)
    if not (work := next((each for each in rows_of(tx, made_by.board) if each.key == made_by.key), None)):
        raise Refusal(f"{made_by.definition.title} is no longer on its board", "laneherd status")
    return work, overturning(request.text, request.chosen, instead.strip(), is_vetted=is_vetted)


async def sort_work(services: Services, caller: Caller, meant: Sequence[WorkRecord], wish: SortOrder) -> Sorted:
    refuse_lanes(caller, "drop or redo work")
    relay = (wish.relay or "").strip()
    if caller.kind != "owner" and not relay:
        raise sorting.relay_needed("drops or redoes work")
    with services.journal.read() as tx:
        hosts.require_scheduler(tx, (board := tx.boards.get(meant[0].board)).project)
    # The merge queue holds it too, so nothing lands between what is shown and what is done.
    async with services.checkout_lock(board.project):
        board, plan = await _foresee(services, board.id, meant, wish.again)
        more = {each.work.id for each in plan.going if each.why}
        with services.journal.read() as tx:
            renews_budget = has_its_budget_again(tx, board)
        if is_agreed := wish.agreed is None or more <= set(wish.agreed):
            by = f'{caller}, relaying "{one_line(relay)}"' if caller.kind != "owner" else str(caller)
            with services.journal.write() as tx:
                board, hint = tx.boards.get(board.id), wish.hint.strip()
                sorting.record_order(tx, board, plan.going, by, again=wish.again, hint=hint)
            try:
                obstacle = await take_out(services, board.id)
            except Refusal as refusal:
                stands = f"the order stands for {titles(each.work.definition for each in plan.going)}"
                raise Refusal(f"{stands}, but {refusal.cause}", refusal.next) from None
            plan = replace(plan, cut=[], obstacle=obstacle) if obstacle else plan
    return _answer(services, board.id, plan, is_agreed, renews_budget)


async def finish_rejection(services: Services, request: RequestRecord) -> str:
    """Takes out what the rejection of a final request has dropped, and says what followed. Empty for any other."""
    with services.journal.read() as tx:
        board = board_landed_by(tx, request.work)
        boards = sorting.boards_on_branch(tx, board) if board and hosts.schedules(tx, board.project) else []
    for each in (each for each in boards if each.taking_out):
        # The board's loop tries again, and tells of the obstacle.
        with suppress(Refusal):
            async with services.checkout_lock(each.project):
                await take_out(services, each.id)
    with services.journal.read() as tx:
        return after_rejection(tx, request)


async def foresee_drop(services: Services, work: WorkRecord) -> Sorted:
    """What a drop would do, without doing it."""
    with services.journal.read() as tx:
        project = tx.boards.get(work.board).project
    async with services.checkout_lock(project):
        _, plan = await _foresee(services, work.board, [work], again=False)
    return _answer(services, work.board, plan, done=False, renews_budget=False)


async def _foresee(
    services: Services, id: int, meant: Sequence[WorkRecord], again: bool
) -> tuple[BoardRecord, TakeOut]:
    with services.journal.read() as tx:
        board = tx.boards.get(id)
    await catch_up_with_branches(services, board)
    await _notice_unrecorded_merges(services, board)
    with services.journal.read() as tx:
        meant = [tx.works.get(work.id) for work in meant]
        if gone := [work.definition for work in meant if work.state == "removed"]:
            raise Refusal(f"that attempt at {titles(gone)} is no longer on the board", "look at the board again")
        sorting.refuse_unsortable(meant)
        if not (wanted := [work for work in meant if again or work.state != "dropped"]):
            raise Refusal(f"{titles(w.definition for w in meant)} is dropped already", "laneherd redo builds it again")
        going = sorting.with_dependants(tx, board, [*map(Going, wanted)], again=again)
    plan, git = await plan_take_out(services, board, going, again=again), services.checkout(board.project).git
    with services.journal.read() as tx:
        sorting.refuse_dependants_elsewhere(tx, board, plan.going)
    for work in plan.reverted:
        if not await git.resolve(f"{work.merged_as}^{{commit}}"):
            cause = f"this clone no longer has {str(work.merged_as)[:8]}, as which {work.definition.title} was merged"
            raise Refusal(cause, "revert it with git")
    return board, plan


async def _notice_unrecorded_merges(services: Services, board: BoardRecord) -> None:
    """The journal hears of a merge later than git does, and work that counted as unmerged would stay on the branch."""
    git = services.checkout(board.project).git
    with services.journal.read() as tx:
        handed_in = [work for work in tx.works.all(board=board.id, state="started") if work.head and work.lane]
        landing = last_landing(tx, board.project, board.base) if board.target else None
        handed_in += [landing] if landing and landing.state == "started" else []
        refs = {work.id: tx.boards.get(work.board).base_ref for work in handed_in}
        starts = {work.id: whole_start(tx, work) for work in handed_in}
    for work in handed_in:
        change = merging.Change(str(work.head), starts[work.id], work.definition.plan)
        if await git.resolve(f"{work.head}^{{commit}}") and (
            commit := await merging.merged_as(git, await git.tip(refs[work.id]), change)
        ):
            with services.journal.write() as tx:
                merges.land(tx, work.id, commit, found=True)


def _answer(services: Services, id: int, plan: TakeOut, done: bool, renews_budget: bool) -> Sorted:
    reverted = {work.id for work in plan.reverted}
    with services.journal.read() as tx:
        board = tx.boards.get(id)
        has_landed = sorting.has_landed(tx, board)
        reverts = {work.id: each.definition.lane for work in plan.reverted for each in sorting.reverts_of(tx, work)}
    return Sorted(
        done=done,
        board=board.name,
        base=board.target if has_landed and board.target else board.base,
        work=[
            Affected(
                id=each.work.id,
                lane=each.work.definition.lane,
                work=each.work.definition.title,
                why=each.why,
                is_reverted=each.work.id in reverted,
                revert=reverts.get(each.work.id),
            )
            for each in plan.going
        ],
        obstacle=plan.obstacle,
        asks_anew=board.target is not None and not has_landed,
        is_stopped=board.state == "stopped",
        renews_budget=renews_budget,
        stay_done=[work.definition.ticket for work in plan.reverted if work.definition.ticket],
    )
