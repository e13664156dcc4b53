"""Reads a plan's board for `start`, and writes its rows to the journal."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Protocol, Self

from pydantic import BaseModel

from ...adapters.project.boards import BoardSnapshot, plan_at, survey
from ...core.errors import Refusal
from ...core.scheduling.work import Work
from ...journal.db.transaction import Transaction
from ...journal.records.boards import BoardRecord
from ..services import Services
from .briefs import plan_facts
from .rows import match_rows, reopen, rows_of
from .start_work import conclude, is_over


class PlannedRow(BaseModel):
    lane: str
    work: str
    after: list[str]
    done: bool
    ticket: str | None = None
    skipped: str | None = None
    """Why it would not be taken."""


class BoardReading(Protocol):
    @property
    def rows(self) -> list[PlannedRow]: ...

    @property
    def to_do(self) -> list[Work]: ...

    @property
    def own_files(self) -> Collection[str]:
        """Those of the checkout that lanes do without, or get though they are not committed."""
        ...

    @property
    def incoming(self) -> Collection[str]:
        """Those that have to reach the base branch first."""
        ...

    @property
    def writes(self) -> list[str]:
        """What it changes beside the code."""
        ...

    @property
    def remarks(self) -> Collection[str]:
        """On what will run."""
        ...

    def facts(self, board: str, base: str) -> Iterable[dict[str, Any]]:
        """What the templates of the house rules will see."""
        ...

    def take_up(self, tx: Transaction, board: BoardRecord, anew: bool) -> None: ...


@dataclass(frozen=True)
class PlanReading:
    seen: BoardSnapshot
    integrates: bool
    remarks: Collection[str]

    @classmethod
    async def read(
        cls, services: Services, project: str, path: str, ref: str, known: BoardRecord | None, integrates: bool
    ) -> Self:
        async with services.checkout_lock(project):
            seen = await survey(checkout := services.checkout(project), path, ref, known.files if known else ())
        with services.journal.read() as tx:
            undone = [work.definition for work in tx.works.all(board=known.id, state="undone")] if known else []
        ticked = [work for work in undone if work.builds <= seen.ticked]
        for work in ticked:
            # As after a git reset that leaves the files.
            plan = await plan_at(checkout.git, seen.tip, work.plan)
            if not (plan and all(task.done for task in plan.tasks_of(work.phases))):
                raise Refusal(
                    f"{work.title} has left the base branch, but {work.plan} in your checkout still ticks it",
                    "commit its work again, or untick its boxes to have it built anew",
                )
        remarks = [f"not {work.title}, whose merge was undone, since its boxes are ticked" for work in ticked]
        return cls(seen, integrates, remarks)

    @property
    def rows(self) -> list[PlannedRow]:
        def after(row: Work) -> list[str]:
            return [*(f"P{n.number}" + ("" if n.plan == row.plan else f" of {n.plan}") for n in row.needs), *row.gates]

        ticked, works = self.seen.ticked, self.seen.board.work
        return [PlannedRow(lane=w.lane, work=w.title, after=after(w), done=w.builds <= ticked) for w in works]

    @property
    def to_do(self) -> list[Work]:
        ticked = self.seen.ticked
        return [work for work in self.seen.board.work if not work.builds <= ticked]

    @property
    def own_files(self) -> Collection[str]:
        return self.seen.board.plans

    @property
    def incoming(self) -> Collection[str]:
        return self.seen.incoming

    @property
    def writes(self) -> list[str]:
        return []

    def facts(self, board: str, base: str) -> Iterable[dict[str, Any]]:
        return plan_facts(self.seen, board, base).values()

    def take_up(self, tx: Transaction, board: BoardRecord, anew: bool) -> None:
        seen = self.seen
        board = tx.boards.update(board.id, started_with=seen.incoming_key, files=(board.path, *seen.board.plans))
        reopen(tx, board, seen)
        match_rows(tx, board, seen)
        is_merged = all(work.state == "merged" for work in rows_of(tx, board.id))
        if is_merged and not (seen.incoming or self.integrates) and is_over(tx, board, expects_more=False):
            conclude(tx, board)
