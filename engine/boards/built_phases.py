"""Which phases a board need not build. A phase may have no boxes to tick, and may get another number."""

from collections import defaultdict
from collections.abc import Sequence

from ...adapters.git.runner import Git
from ...adapters.project.boards import BoardSnapshot
from ...core.plans.formats.protocol import PlanText
from ...core.plans.plan import Plan
from ...core.plans.reading import OWN_FORMAT
from ...core.scheduling.schedule import Wait
from ...core.scheduling.work import PhaseRef, PlanPrint, Work
from ...journal.boards import unmerged_rows
from ...journal.db.conditions import IS_SET
from ...journal.db.database import Journal
from ...journal.db.transaction import Transaction
from ...journal.integration_branches import last_landing
from ...journal.records.boards import BoardRecord, WorkRecord


def merged_phases(tx: Transaction, board: BoardRecord, seen: BoardSnapshot) -> set[PhaseRef]:
    """Those that are ticked or were built, and those that this board has merged."""
    own = [work for work in tx.works.all(board=board.id, state="merged") if work.lane]
    lost = displaced(tx, board, seen)
    merged = seen.ticked.union(
        built_without_boxes(tx, board, seen), *(work.definition.builds - lost.get(work.id, set()) for work in own)
    )
    gone = [work for work in unmerged_rows(tx, board.id) if work.state == "undone" or work.sorting]
    return merged.difference(*(work.definition.builds for work in gone))


def built_without_boxes(tx: Transaction, board: BoardRecord, seen: BoardSnapshot) -> set[PhaseRef]:
    """By any board of the project, and under any number."""
    boxless = {
        PhaseRef(path, each.number) for path, plan in seen.plans.items() for each in plan.phases if not each.tasks
    }
    if not boxless:
        return boxless
    plans, boards = {ref.plan for ref in boxless}, {each.id: each for each in tx.boards.all(project=board.project)}
    landed = _landed(tx, tuple(boards))
    found, replaced = set[PhaseRef](), _replaced(landed, seen)
    for work in landed:
        row, branch = work.definition, work.merged_into or boards[work.board].base
        if row.plan in plans and row.plan_print not in replaced and not work.is_leaving:
            is_own = work.board == board.id and (work.state == "merged" or branch == boards[board.id].base)
            if is_own or branch in (board.base, board.target) or last_landing(tx, board.project, branch, "merged"):
                found |= {PhaseRef(row.plan, number) for number in seen.plans[row.plan].fingerprints.built_by(row)}
    return found & boxless


def built_under_another_number(tx: Transaction, board: BoardRecord, seen: BoardSnapshot) -> dict[str, Wait]:
    """By key, the rows that work under way is building, since it began before the plan was renumbered."""
    held: dict[str, Wait] = {}
    for work in tx.works.all(board=board.id, state="started"):
        if plan := seen.plans.get((begun := work.definition).plan):
            moved = plan.fingerprints.built_by(begun) - {*begun.phases}
            rows = (row for row in seen.board.work if row.plan == begun.plan and not moved.isdisjoint(row.phases))
            held |= {row.key: Wait(f"is being built as {begun.title} in lane {begun.lane}", "board") for row in rows}
    return held


def displaced(tx: Transaction, board: BoardRecord, seen: BoardSnapshot) -> dict[int, set[PhaseRef]]:
    """By the id of merged work, those of its numbers that now stand for other phases, which are not ticked."""
    landed = _landed(tx, (board.id,))
    found, replaced = dict[int, set[PhaseRef]](), _replaced(landed, seen)
    for work in landed:
        row, plan = work.definition, seen.plans.get(work.definition.plan)
        unticked = {number for number in row.phases if plan and (phase := plan.phase(number)) and not phase.ticked}
        if plan and unticked and work.state == "merged":
            numbers = unticked if row.plan_print in replaced else plan.fingerprints.displaced(row) & unticked
            found |= {work.id: {PhaseRef(row.plan, number) for number in numbers}} if numbers else {}
    return found


def renumbered(tx: Transaction, board: BoardRecord, seen: BoardSnapshot) -> list[tuple[WorkRecord, Work]]:
    """The merged work whose phases are now those of another row, each with that row. An open box there is new work."""
    rows, landed = {(row.plan, row.phases): row for row in seen.board.work}, _landed(tx, (board.id,))
    found, replaced = dict[str, tuple[WorkRecord, Work]](), _replaced(landed, seen)
    for work in (work for work in landed if work.state == "merged" and work.definition.fingerprints):
        if (plan := seen.plans.get((was := work.definition).plan)) and was.plan_print not in replaced:
            row = rows.get((was.plan, plan.fingerprints.renumbered(was).phases))
            is_moved = row and row.key != work.key and len(row.phases) == len(was.phases)
            if row and is_moved and all(task.done for task in plan.tasks_of(row.phases)):
                found[row.key] = work, row
    return [*found.values()]


def _landed(tx: Transaction, boards: tuple[int, ...]) -> list[WorkRecord]:
    return [work for work in tx.works.all(board=boards, state=("merged", "removed")) if work.has_landed]


def _replaced(landed: Sequence[WorkRecord], seen: BoardSnapshot) -> set[PlanPrint]:
    by_plan = defaultdict[str, list[Work]](list)
    for row in (work.definition for work in landed):
        if row.plan_print and row.plan in seen.plans:
            by_plan[row.plan].append(row)
    return {each for path, rows in by_plan.items() for each in seen.plans[path].fingerprints.replaced(rows)}


async def add_missing_fingerprints(journal: Journal, git: Git, boards: tuple[int, ...], seen: BoardSnapshot) -> None:
    """Work in an older journal has none. Its numbers are those of the plan's `Phase N` headings."""
    with journal.read() as tx:
        begun = tx.works.all(board=boards, state=("started", "merged"), start=IS_SET)
    for work in begun:
        row = work.definition
        if row.fingerprints is None and row.plan in seen.plans and row.phases:
            saved = await git.file(str(work.start), row.plan) or await git.file(seen.tree, row.plan) or b""
            plan = OWN_FORMAT.read(PlanText(saved.decode(errors="replace"), row.plan))
            with journal.write() as tx:
                set_fingerprints(tx, work.id, plan)


def set_fingerprints(tx: Transaction, work: int, plan: Plan) -> None:
    row = tx.works.get(work).definition
    # An entry with a status keeps its id.
    phases, whole = (
        (plan.fingerprints.of(row.phases), plan.fingerprints.whole) if plan.format.agent_ticks else ((), None)
    )
    tx.works.update(work, definition=row.model_copy(update={"fingerprints": phases, "plan_print": whole}))
