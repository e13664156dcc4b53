"""A board whose work is the phases of plans."""

from collections.abc import Sequence, Set
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...adapters.project.boards import BoardSnapshot, plan_at, survey
from ...adapters.project.checkout import Checkout
from ...core.config.model import Config
from ...core.errors import Refusal
from ...core.forge.pulls import Site
from ...core.plans.documents import MAX_DOCUMENTS
from ...core.scheduling.schedule import Wait
from ...core.scheduling.work import Work
from ...core.text import some
from ...journal import works
from ...journal.boards import free_ports, rows_of, unmerged_rows
from ...journal.db.transaction import Transaction
from ...journal.due import wake_parked, wake_run
from ...journal.leases import Lease
from ...journal.plan_decisions import decided_for
from ...journal.records.boards import OFF_THE_BOARD, BoardRecord, LaneRecord, WorkRecord
from ...journal.requests import withdraw
from ...journal.sorting import is_on_its_branch
from ..merge.outside_work import Outside, integration_branch, start_outside, under_way
from ..services import Services
from .briefs import conventions, documents_text, handed_back_to, plan_brief, plan_facts
from .built_phases import (
    add_missing_fingerprints,
    built_under_another_number,
    built_without_boxes,
    displaced,
    merged_phases,
    renumbered,
    set_fingerprints,
)
from .lookup import Chosen, worktree_of
from .night import give_up_stalled, left_out
from .plan_commit import land_plan
from .protocol import PlannedRow, StartPreview
from .scheduler import Limits, end_board
from .start_work import Assignment, Rules, rules_for, try_house_rules
from .take_out import close_needless_pull
from .upkeep import requeue_held


@dataclass
class PlanBoard:
    services: Services
    board: BoardRecord
    _seen: BoardSnapshot = field(init=False)
    _merged: Set[int] = field(init=False)
    _rules: Rules = field(init=False)
    _carries: str | None = None
    """The commit from which lanes get a plan that has yet to reach the base branch."""
    _hold: str | None = None
    _integration: Outside | None = None
    _worktree: Path | None = field(init=False)

    def __post_init__(self) -> None:
        self._worktree = worktree_of(self.board)

    async def preview(self, chosen: Chosen, site: Site | None, ref: str) -> StartPreview:
        self._worktree = chosen.worktree
        seen, board = await self._survey(ref, is_shown=True), self.board
        ticked, git = seen.ticked, self.services.checkout(board.project).git
        with self.services.journal.read() as tx:
            boards = tuple(id for (id,) in tx.boards.values("id", project=board.project))
        await add_missing_fingerprints(self.services.journal, git, boards, seen)
        with self.services.journal.read() as tx:
            undone = [work.definition for work in tx.works.all(board=board.id, state="undone")]
            unwanted = tx.works.all(board=board.id, state="dropped")
            done = ticked | built_without_boxes(tx, board, seen)
        dropped = {work.key: str(work.reason) for work in unwanted if not _is_replaced(work, seen)}
        passed = [work for work in undone if work.builds <= ticked]
        for work in passed:
            # As after a git reset that leaves the files.
            plan = await plan_at(git, seen.tip, work.plan)
            if not (plan and all(task.done for task in plan.tasks_of(work.phases))):
                raise Refusal(
                    f"{work.title} has left the base branch, but {work.plan} in your checkout still ticks it",
                    "commit its work again, or untick its boxes to have it built anew",
                )
        return StartPreview(
            rows=[_planned(row, row.builds <= done, dropped.get(row.key)) for row in seen.board.work],
            to_do=[row for row in seen.board.work if not (row.builds <= done or row.key in dropped)],
            facts=self._all_facts(),
            remarks=[
                *(f"not {work.title}, whose merge was undone, since its boxes are ticked" for work in passed),
                *self._about_the_worktree(),
                *_about_the_documents(seen),
            ],
            own_files=[*seen.board.plans, *seen.own_documents, *seen.incoming],
            incoming=seen.incoming,
            merged=done,
            board=seen.board,
        )

    def take_up(self, tx: Transaction, board: BoardRecord, anew: bool, launching: bool) -> None:
        seen = self._seen
        board = tx.boards.update(board.id, started_with=seen.incoming_key, files=self._files())
        _follow_renumbering(tx, board, seen)
        _reopen(tx, board, seen)
        _match_rows(tx, board, seen)
        if not (seen.incoming or board.target) and all(work.state == "merged" for work in rows_of(tx, board.id)):
            end_board(tx, board)

    def looking(self, lease: Lease) -> nullcontext[None]:
        return nullcontext()

    def note_merges(self) -> None:
        with self.services.journal.read() as tx:
            self._merged = {id for (id,) in tx.works.values("id", board=self.board.id, state="merged")}

    async def read(self, lease: Lease, config: Config) -> bool:
        services, board, checkout = self.services, self.board, self.services.checkout(self.board.project)
        seen = await self._survey(board.base_ref, is_shown=False)
        await add_missing_fingerprints(services.journal, checkout.git, (board.id,), seen)
        with services.journal.write() as tx:
            if not tx.bases.find(project=board.project, ref=board.base_ref, tip=seen.tip):
                # The base branch has moved since the loop caught up with it.
                tx.boards.update(board.id, due=True)
                return False
        self._rules = rules_for(checkout, config, seen.board.work)
        conventions(checkout, config)
        try_house_rules(config, self._all_facts(), board.hosted)
        self._carries, self._hold = await land_plan(services, board, seen, lease)
        self._integration = await integration_branch(checkout, board, seen.board)
        if await self._is_all_dropped():
            self._integration = None
            if board.hosted:
                await close_needless_pull(services, board)
        return True

    async def _is_all_dropped(self) -> bool:
        """The plan alone is not worth a request."""
        board, branch = self.board, self._integration
        with self.services.journal.read() as tx:
            rows = rows_of(tx, board.id) if board.target else []
            is_left = any(is_on_its_branch(tx, board, work) and not work.definition.errand for work in rows)
        if is_left or not any(work.state == "dropped" for work in rows):
            return False
        changed = await self.services.checkout(board.project).git.changed(branch.start, branch.head) if branch else []
        return set(changed) <= set(self._files())

    def match(self, tx: Transaction, board: BoardRecord) -> Limits | None:
        seen = self._seen
        if worktree_of(board) != self._worktree:
            # It was started again from elsewhere, and is due because of that.
            return None
        board = tx.boards.update(board.id, problem=None, hold=self._hold, files=self._files())
        if any(work.id not in self._merged for work in tx.works.all(board=board.id, state="merged")):
            # Work that started now would not see that merge. The board is due again because of it.
            return None
        _follow_renumbering(tx, board, seen)
        _match_rows(tx, board, seen)
        requeue_held(tx, board)
        refused = Wait(f"waits for the plan: {self._hold}", "board")
        held = {row.key: refused for row in seen.board.work} if self._hold and not self._carries else {}
        held |= built_under_another_number(tx, board, seen)
        merged = merged_phases(tx, board, seen)
        if board.night is None:
            return Limits(merged, held, seen.board.is_ranked)
        over = give_up_stalled(self.services, tx, board)
        unmerged = unmerged_rows(tx, board.id)
        unstarted = {work.key: over for work in unmerged if work.state == "waiting" and over}
        rows = [work.definition for work in unmerged]
        unbuilt = unstarted | left_out(tx, board, rows, merged, self._rules.plans_first)
        return Limits(merged, held, seen.board.is_ranked, left_out=unbuilt)

    def assign(self, tx: Transaction, work: WorkRecord) -> Assignment:
        row, plan = work.definition, self._seen.plans[work.definition.plan]
        if not work.start:
            tx.works.update(work.id, carries=self._carries)
        set_fingerprints(tx, work.id, plan)
        notes, checkout = handed_back_to(tx, self.board, row), self.services.checkout(self.board.project)
        documents, port = documents_text(self._seen, row.plan), tx.lanes.get(work.lane).port
        decided = [] if plan.format.takes_decisions else decided_for(tx, self.board, row.plan)
        brief = plan_brief(row, plan, documents, notes, decided, checkout, self._rules.config, port)
        texts = [phase.text.strip() for number in row.phases if (phase := plan.phase(number))]
        task = (row.title, texts, [each.text for each in plan.tasks_of(row.phases)], plan.about, documents, decided)
        return Assignment(brief, plan_facts(row, plan, self.board), self._rules.pipeline(row), task)

    async def claim(self, lease: Lease, chosen: Sequence[WorkRecord]) -> None:
        """A phase needs no claim, since the scheduler sees every board that builds it."""

    async def conclude(self, lease: Lease) -> None:
        project, branch = self.board.project, self._integration
        checkout = self.services.checkout(project)
        with self.services.journal.write(lease) as tx:
            landings = under_way(tx, project, branch.branch) if branch else []
            # The end of one that is being cancelled makes the board due again.
            if any(tx.runs.get(str(work.run)).cancels for work in landings):
                return
            if end_board(tx, self.board, has_a_landing=branch is not None) and branch:
                for work in landings or [start_outside(tx, project, branch, checkout)]:
                    # One that waits already has the list of commits of its own time.
                    tx.works.update(work.id, message=branch.message, facts=branch.facts or {})
                    wake_run(tx, str(work.run))

    async def _survey(self, ref: str, *, is_shown: bool) -> BoardSnapshot:
        board = self.board
        check, known = self.services.checkout(board.project).config().check, [f for f in board.files if f[0] != "/"]
        with self.services.journal.read() as tx:
            # A checkout that does not follow the base branch still says "In Progress" of what is merged.
            states = "started" if is_shown else ("started", "merged")
            begun = {work.definition.plan for work in tx.works.all(board=board.id, state=states) if work.lane}
        async with self.services.checkout_lock(board.project):
            self._seen = await survey(await self._tree(), board.path, ref, check, known, is_shown, begun=begun)
        return self._seen

    async def _tree(self) -> Checkout:
        """Where its files are read."""
        checkout = self.services.checkout(self.board.project)
        if self._worktree is None:
            return checkout
        if (tree := checkout.in_worktree_of(self._worktree)).root == self._worktree:
            return tree
        if await checkout.git.current_branch() == self.board.base:
            return checkout
        # The worktree is gone. The git directory has no such files, so they are read from the base branch.
        return replace(checkout, root=checkout.git.repository.git)

    def _files(self) -> tuple[str, ...]:
        names = (self.board.path, *self._seen.board.plans, *self._seen.own_documents)
        return (*names, *(f"{self._worktree}/{name}" for name in names if self._worktree))

    def _about_the_worktree(self) -> list[str]:
        if self._worktree is None:
            return []
        root = self.services.checkout(self.board.project).root
        return [f"the plan as {self._worktree} has it, with the settings and the copied files of {root}"]

    def _all_facts(self) -> list[dict[str, Any]]:
        plans = self._seen.plans
        return [plan_facts(row, plans[row.plan], self.board) for row in self._seen.board.work if row.plan in plans]


def _about_the_documents(seen: BoardSnapshot) -> list[str]:
    known = list(dict.fromkeys(name for names in seen.documents.values() for name in names))
    groups = {
        "with the documents": [name for name in known if name not in seen.incoming],
        "with the documents that are committed along with the plan": [name for name in known if name in seen.incoming],
        "with the documents that git ignores, which only the briefs get": [n for q in seen.quoted.values() for n in q],
    }
    lines = [f"{what}: {some(names, MAX_DOCUMENTS, 200)}" for what, names in groups.items() if names]
    for why in dict.fromkeys(seen.left_behind.values()):
        names = [name for name, reason in seen.left_behind.items() if reason == why]
        lines.append(f"lanes will not see your {some(names, 5, 200)}: {why}")
    return lines


def _planned(row: Work, done: bool, dropped: str | None) -> PlannedRow:
    needs = [need.seen_from(row.plan) for need in row.needs]
    skipped = dropped and f"{dropped}; laneherd redo builds it again"
    return PlannedRow(lane=row.lane, work=row.title, after=[*needs, *row.gates], done=done, skipped=skipped)


def _follow_renumbering(tx: Transaction, board: BoardRecord, seen: BoardSnapshot) -> None:
    """Merged work moves to the row that has its phases now, so that `drop` and `redo` find it by that number."""
    moves = {work.id: row for work, row in renumbered(tx, board, seen) if _is_at_rest(tx, work)}
    holders = {work.key: work for work in rows_of(tx, board.id)} if moves else {}

    def is_free(row: Work) -> bool:
        holder = holders.get(row.key)
        return holder is None or holder.id in moves or not (holder.run or holder.sorting)

    while not all(map(is_free, moves.values())):
        moves = {id: row for id, row in moves.items() if is_free(row)}
    for id, row in moves.items():
        if (holder := holders.get(row.key)) and holder.id not in moves:
            works.remove(tx, holder)
            withdraw(tx, "the work is done", work=holder.id)
        was = tx.works.get(id).definition
        moved = row.model_copy(update={"fingerprints": was.fingerprints, "plan_print": was.plan_print})
        tx.works.update(id, key=row.key, lane=_lane(tx, board, row, seen).id, definition=moved)


def _is_at_rest(tx: Transaction, merged: WorkRecord) -> bool:
    return not merged.is_leaving and (merged.run is None or tx.runs.get(merged.run).ended is not None)


def _match_rows(tx: Transaction, board: BoardRecord, seen: BoardSnapshot) -> None:
    """Work that is running keeps the definition that it started with."""
    for work in map(tx.works.get, displaced(tx, board, seen)):
        if _is_at_rest(tx, work):
            works.remove(tx, work)
    known = {work.key: work for work in rows_of(tx, board.id) if not work.definition.errand}
    for work in tx.works.all(board=board.id, state="merged", digest=None):
        if work.definition.errand:
            tx.works.update(work.id, digest="")
    merged = merged_phases(tx, board, seen)
    for position, row in enumerate(seen.board.work):
        work = known.pop(row.key, None)
        if work is None or work.state not in ("started", "merged", "undone", "dropped"):
            lane = _lane(tx, board, row, seen).id
            if work and work.definition.home == row.lane and tx.lanes.get(work.lane).worktree:
                # It goes on in the further lane where it was stacked, which then gets closed.
                lane, row = work.lane, row.model_copy(update={"lane": work.definition.lane, "home": row.lane})
            work = work or tx.works.add(WorkRecord(board=board.id, key=row.key, lane=lane, definition=row))
            work = tx.works.update(work.id, lane=lane, definition=row)
            if row.builds <= merged:
                work = works.tick(tx, work)
        elif work.state == "started" and not seen.incoming and work.definition.writes != row.writes:
            # So the owner can allow what the agent had to write.
            work = tx.works.update(work.id, definition=work.definition.model_copy(update={"writes": row.writes}))
        if work.position == OFF_THE_BOARD and work.run:
            wake_run(tx, work.run)
        digest = work.digest or (seen.digest(row) if work.state == "merged" else None)
        if (work.position, work.digest) != (position, digest):
            tx.works.update(work.id, position=position, digest=digest)
    for work in known.values():
        if work.state == "undone":
            works.remove(tx, work)
            wake_parked(tx, board.project)
        elif work.run is None or tx.runs.get(work.run).ended is not None:
            works.remove(tx, work)
            withdraw(tx, "its row has left the board", work=work.id)
        elif work.position != OFF_THE_BOARD:
            tx.works.update(work.id, position=OFF_THE_BOARD)
            wake_run(tx, work.run)


def _reopen(tx: Transaction, board: BoardRecord, seen: BoardSnapshot) -> None:
    """At the owner's `start`: try again what failed, and take up phases that were unticked or rewritten."""
    for work in tx.works.all(board=board.id, state="dropped"):
        if _is_replaced(work, seen):
            works.remove(tx, work)
    for work in tx.works.all(board=board.id, state=("merged", "failed", "abandoned")):
        if work.run and tx.runs.get(work.run).ended is None:
            continue
        if work.lane is None:
            works.remove(tx, work)
        elif work.state != "merged":
            works.reopen(tx, work)
        elif work.digest not in (None, seen.digest(work.definition)) and not work.definition.builds <= seen.ticked:
            works.remove(tx, work)


def _is_replaced(dropped: WorkRecord, seen: BoardSnapshot) -> bool:
    """Whether its number now stands for other work, with another title and none of its tasks."""
    row = next((row for row in seen.board.work if row.key == dropped.key), None)
    if row is None or row.title == dropped.definition.title or row.plan not in seen.plans:
        return False
    return not any(task.text in dropped.brief for task in seen.plans[row.plan].tasks_of(row.phases))


def _lane(tx: Transaction, board: BoardRecord, row: Work, seen: BoardSnapshot) -> LaneRecord:
    if lane := tx.lanes.find(board=board.id, name=row.lane):
        return tx.lanes.update(lane.id, port=row.port or lane.port)
    port = row.port or next(free_ports(tx, (other.port for other in seen.board.work)))
    return tx.lanes.add(LaneRecord(board=board.id, name=row.lane, host=tx.here, port=port))
