"""What a step may use when its run carries work."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ...adapters.git import stacking
from ...adapters.git.merging import Change, own_diff
from ...adapters.git.worktrees import OwnWorktree
from ...core.forge.pulls import Site, base_ref
from ...core.pipelines.outcomes import Waiting, failed
from ...core.reasons import Reason
from ...core.scheduling.stacks import Layer
from ...journal import runs, stacks
from ...journal.db.conditions import above
from ...journal.db.transaction import Transaction
from ...journal.records.boards import BoardRecord, LaneRecord, WorkRecord
from ...journal.records.forge import PullRecord
from .call import LOOK_AGAIN, Call
from .programs import worktree_at

T = TypeVar("T")


@dataclass
class Lane(Call):
    @property
    def work(self) -> WorkRecord:
        return self._read_once("work", lambda tx: tx.works.get(self.run.work))

    @property
    def board(self) -> BoardRecord:
        return self._read_once("board", lambda tx: tx.boards.get(self.run.board))

    def _read_once(self, name: str, read: Callable[[Transaction], T]) -> T:
        return self.services.journal.read_once((name, self.run.work, self.run.board, self.run.project), read)

    @property
    def record(self) -> LaneRecord:
        with self.read() as tx:
            found = tx.lanes.find(id=tx.works.get(self.run.work).lane)
        if found is None:
            raise failed("error", "This step needs a lane, and this work has none.", "person")
        return found

    @property
    def pull(self) -> PullRecord | None:
        """None on the local forge, and before it is published."""
        return self._read_once("pull", lambda tx: tx.pulls.find(work=self.run.work))

    @property
    def worktree(self) -> OwnWorktree:
        path = self.work.worktree
        if path is None:
            raise failed("error", "The lane has no worktree: worktree.open has to come first.", "person")
        if not (worktree := self.worktree_at(Path(path))).exists:
            raise failed(
                "error", f"The worktree {path} is gone. Abandon the work, and start the board again.", "person"
            )
        return worktree

    def worktree_at(self, path: Path) -> OwnWorktree:
        return worktree_at(self, path)

    @property
    def branch(self) -> str:
        if (branch := self.work.branch) is None:
            raise failed("error", "The work has no branch: worktree.open has to come first.", "person")
        return branch

    @property
    def pending_plan(self) -> str | None:
        """The commit with the plan that it started from, while that has yet to reach the base branch."""
        return self.work.carries if self.board.hold else None

    def change(self, head: str) -> Change:
        work = self.work
        return Change(head, None if work.outside else work.start or head, work.definition.plan)

    @property
    def site(self) -> Site | None:
        """None on the local forge."""
        return self._read_once("site", lambda tx: tx.watches.get(self.run.project).site) if self.board.hosted else None

    @property
    def is_guest(self) -> bool:
        """Its work goes from a fork to a repository whose maintainers merge it."""
        return (site := self.site) is not None and site.is_guest

    @property
    def is_merged_by_people(self) -> bool:
        return self.is_guest or (self.config.merge.by == "person" and self.board.target is None)

    @property
    def final_base_ref(self) -> str:
        """Of the base branch itself, also where the work goes to an integration branch first."""
        board = self.board
        return base_ref(board.target, board.hosted) if board.target else board.base_ref

    async def base_tip(self) -> str:
        return await self.checkout.git.tip(self.board.base_ref)

    @property
    def layers(self) -> list[Layer]:
        """The unmerged work that its branch stands on, the lowest first."""
        return [*self._read_once("layers", lambda tx: stacks.layers_in(tx, tx.works.get(self.run.work)))]

    async def stacked(self, layers: Sequence[Layer], carries: str | None) -> str | stacking.Clash:
        """The base branch as it is now, with the plan of that commit and with these on top."""
        git, plan = self.checkout.git, self.work.definition.plan
        sign = self.board.hosted and self.config.lanes.sign
        base = await stacking.with_plan(git, await self.base_tip(), carries, plan, sign=sign)
        return await stacking.stacked_on(git, base, layers, plan, sign=sign)

    async def foundation(self) -> str:
        """What its own change will land on: the base branch, with the unmerged work below it."""
        tip, start = await self.base_tip(), str(self.work.start)
        if not (layers := self.layers):
            return tip
        if await self.checkout.git.is_ancestor(tip, start):
            return start
        # A conflict down there is for that work to repair.
        return made if isinstance(made := await self.stacked(layers, self.pending_plan), str) else start

    async def fork(self, head: str) -> str:
        """The work's own change is the diff from this commit to `head`."""
        return (await own_diff(self.checkout.git, await self.base_tip(), self.change(head)))[0]

    async def changed(self, head: str) -> list[str]:
        """By the work's own commits."""
        return await self.checkout.git.changed(await self.fork(head), head)

    def messages(self, after: int = 0) -> list[str]:
        """With which agents have ended their turns in this run, since the step with that id."""
        with self.read() as tx:
            steps = tx.steps.all(id=above(after), run=self.run.id, is_leaf=True, state="succeeded")
        return [message for step in steps if isinstance(message := step.result.get("message"), str)]

    def facts(self) -> dict[str, Any]:
        """With `work` and `lane`."""
        with self.read() as tx:
            work = tx.works.get(self.run.work)
            record = tx.lanes.find(id=work.lane)
            last = not tx.works.find(board=work.board, lane=work.lane, state="waiting")
        described = work.definition.model_dump(
            mode="json", include={"title", "plan", "phases", "writes", "model", "ticket"}
        )
        place = {"worktree": work.worktree, "branch": work.branch, "base": self.board.base, "last": last}
        return {
            "work": {**described, "brief": work.brief},
            "lane": record and {"name": record.name, "port": record.port, **place},
            **super().facts(),
        }

    def variables(self) -> dict[str, str]:
        work, reviewer = self.work, {"LANEHERD_REVIEWER": self.reviewer} if self.reviewer else {}
        if work.lane is None:
            return super().variables() | reviewer
        return {
            **super().variables(),
            "LANEHERD_LANE": work.definition.lane,
            "LANEHERD_PLAN": work.definition.plan,
            "LANEHERD_PHASES": " ".join(work.definition.phases),
            "LANEHERD_TICKET": work.definition.ticket or "",
            "LANEHERD_BASE": self.board.base,
            "LANEHERD_PORT": str(self.record.port),
            **({"LANEHERD_FOOTING": work.start} if work.start and (work.taken_in or work.carries) else {}),
            **reviewer,
        }

    @property
    def directory(self) -> Path:
        return Path(self.work.worktree or self.checkout.root)

    def heed(self, *, in_flight: bool = False) -> None:
        super().heed(in_flight=in_flight)
        if not in_flight and self.board.state == "stopped":
            raise Waiting(Reason.of("board_stopped"), parked=True)

    async def take_seat(self) -> None:
        """Count against `lanes.max` again, as soon as it allows."""
        limit, launch = self.config.lanes.max, self.work.launch
        async for _ in self.services.journal.changes(LOOK_AGAIN):
            self.heed()
            with self.write() as tx:
                if (launch and launch.over_cap) or len(runs.at_work(tx, self.run.project) - {self.run.id}) < limit:
                    runs.set_activity(tx, self.run.id, "working", "its agent is at work")
                    return
                runs.set_activity(tx, self.run.id, "waiting", "waits for a free lane (lanes.max)")
