"""A board whose work is the tasks of a goal, which has a state, a budget and a note of each run."""

from dataclasses import replace
from typing import cast

from ...adapters.backlogs.goal import GoalBacklog
from ...adapters.backlogs.task_commits import ByPullRequest, edited
from ...adapters.git.worktrees import delete_branch
from ...core.config.model import Config
from ...core.errors import Refusal
from ...core.forge.house_rules import facts_of
from ...core.forge.pulls import Site
from ...core.scheduling.work import Work
from ...core.text import one_line
from ...journal import budgets
from ...journal.db.conditions import at_least
from ...journal.db.transaction import Transaction
from ...journal.leases import Lease
from ...journal.records.runs import RunRecord
from ...journal.records.tickets import Closing
from ...journal.tickets import day
from ..tickets.rows import has_failed, ticket_rows
from ..tickets.write_backs import will_edit
from .backlog_board import BacklogBoard
from .lookup import Chosen
from .plan_commit import start_landing
from .protocol import StartPreview
from .scheduler import Limits

SPENT = "the goal's budget is spent"


class GoalBoard(BacklogBoard):
    @property
    def _goal(self) -> GoalBacklog:
        return cast(GoalBacklog, self.backlog)

    async def preview(self, chosen: Chosen, site: Site | None, ref: str) -> StartPreview:
        preview = await super().preview(chosen, site, ref)
        with self.services.journal.read() as tx:
            known = tx.backlogs.find(id=self.board.id)
        if not (known and known.closing):
            self._require_approval(is_known=known is not None)
        return replace(preview, own_files=self._goal.own_files)

    async def read(self, lease: Lease, config: Config) -> bool:
        board, goal = self.board, self._goal
        with self.services.journal.write(lease) as tx:
            waiting = tx.works.all(board=board.id, state="waiting") if board.asked_only else []
            # The owner's redo of a task opens a goal that has ended, for that task.
            is_redone = any(work.sorting and work.definition.ticket for work in waiting)
            states = ("approved", "review") if is_redone else ("approved",)
            if begins := not tx.backlogs.get(board.id).closing and goal.goal().state in states:
                will_edit(tx, board.id, [goal.file])
        if begins:
            goal.begin(f"laneherd/{board.name}", states)
        return await super().read(lease, config)

    def limits(self, tx: Transaction, closed: str | None) -> Limits:
        left, is_closing = self._runs_left(tx), tx.backlogs.get(self.board.id).closing is not None
        return replace(super().limits(tx, SPENT if left == 0 else closed), most=left, is_closing=is_closing)

    async def close(self, lease: Lease) -> None:
        with self.services.journal.write(lease) as tx:
            closing = tx.backlogs.get(self.board.id).closing or self._closing(tx)
            tx.backlogs.update(self.board.id, closing=closing)
            will_edit(tx, self.board.id, [self._goal.file])
        self._goal.end(closing.state, closing.note)
        await self.write_back(lease)
        await self._land_statuses(lease)

    def _require_approval(self, is_known: bool) -> None:
        backlog = self._goal
        goal, root = backlog.goal(), "" if backlog.inside is not None else f" --root {backlog.planning.root}"
        approve = f"laneherd goal {goal.name} approved{root}"
        # Runs of laneherd keep out of each other's way by their claims, and other coordinators have none.
        if goal.state == "running" and not (is_known or (goal.thread or "").startswith("laneherd/")):
            cause = f"the goal {goal.name} is being run by {one_line(goal.thread or 'someone else', 60)}"
            raise Refusal(cause, f"if that is over: {approve}")
        if goal.closed:
            raise Refusal(f"the goal {goal.name} is not approved: its state is {goal.state}", approve)

    def _since(self, tx: Transaction) -> float:
        return tx.budgets.get(budgets.of_board(self.board.id)).since

    def _runs(self, tx: Transaction) -> list[RunRecord]:
        """Of its lanes, since it was started."""
        runs = tx.runs.all(started=at_least(self._since(tx)), board=self.board.id)
        return [run for run in runs if tx.works.get(run.work).lane]

    def _runs_left(self, tx: Transaction) -> int | None:
        """None for any number."""
        allowed, runs = self.seen.listed.allowance, len(self._runs(tx))
        if allowed.is_spent(tx.now - self._since(tx), runs):
            return 0
        return None if allowed.runs is None else allowed.runs - runs

    def _closing(self, tx: Transaction) -> Closing:
        """A goal stays approved if `start` has more to do: after a failure, or after single launches."""
        board, tasks = self.board, self.seen.listed.tickets
        rows, ran = ticket_rows(tx, board.id), {run.id for run in self._runs(tx)}
        merged = [key for key, work in rows.items() if work.state == "merged" and work.run in ran]
        failed = [key for key, work in rows.items() if has_failed(tx, work)]
        left = [f"{key} ({t.status})" for key, t in tasks.items() if not (t.is_closed or key in merged + failed)]
        why = "all is built" if not left else SPENT if self._runs_left(tx) == 0 else "the rest waits"
        head = f"- {day(tx.now)}, run {board.round} by laneherd: {'work has failed' if failed else why}."
        parts = {"Merged, for review": merged, "Failed": failed, "Left": left}
        lines = [f"  {title}: {one_line(', '.join(keys), 500)}" for title, keys in parts.items() if keys]
        goes_on = failed or (left and tx.backlogs.get(board.id).launched_only)
        return Closing(state="approved" if goes_on else "review", note="\n".join([head, *lines]))

    async def _land_statuses(self, lease: Lease) -> None:
        """Where task files reach the base branch by a pull request, that is the board's last work."""
        services, board, goal = self.services, self.board, self._goal
        key, git = f"statuses:{board.round}", services.checkout(board.project).git
        with services.journal.write(lease) as tx:
            files, earlier = tx.backlogs.get(board.id).unshared, tx.works.all(board=board.id, lane=None)
            # The policy covers it, as it does a plan that was there at the start.
            tx.boards.update(board.id, started_with=key)
        for work in (work for work in earlier if work.branch and work.state == "merged"):
            await delete_branch(git, str(work.branch), str(work.head or work.carries))
        # That of a former scheduling host is removed.
        was_tried = any(work.key == key and work.state != "removed" for work in earlier)
        if was_tried or not (files and isinstance(goal.sharing, ByPullRequest)):
            return
        tip, message = await git.tip(board.base_ref), goal.message(files).strip()
        tree = await git.tree_with(tip, await edited(git, tip, [goal.planning.root / file for file in files]))
        row = Work(key=key, lane="", title=message.partition("\n")[0], plan="", phases=())
        facts = facts_of(row, None, board.name, board.base, message)
        await start_landing(services, board, row, facts, tip, tree, lease)
