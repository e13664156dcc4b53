"""What a run of a goal has beside its tasks: the goal's own state, its budget, and the note that it leaves."""

from ...adapters.backlogs.goal import GoalBacklog
from ...adapters.backlogs.protocol import Stock
from ...adapters.backlogs.task_commits import ByPullRequest, edited
from ...adapters.git.worktrees import delete_branch
from ...core.forge.house_rules import facts_of
from ...core.scheduling.work import Work
from ...core.text import one_line
from ...journal import budgets
from ...journal.db.conditions import at_least
from ...journal.db.transaction import Transaction
from ...journal.leases import Lease
from ...journal.records.boards import BoardRecord, WorkRecord
from ...journal.records.runs import RunRecord
from ...journal.records.tickets import Closing
from ...journal.tickets import day
from ..services import Services
from ..tickets.rows import ticket_rows
from ..tickets.write_backs import will_edit
from .plan_commit import start_landing

SPENT = "the goal's budget is spent"


def runs_left(tx: Transaction, board: BoardRecord, stock: Stock) -> int | None:
    """None for any number."""
    allowed, since, runs = stock.allowance, tx.budgets.get(budgets.of_board(board.id)).since, _runs(tx, board)
    if allowed.is_spent(tx.now - since, len(runs)):
        return 0
    return None if allowed.runs is None else allowed.runs - len(runs)


def mark_running(services: Services, board: BoardRecord, backlog: GoalBacklog, lease: Lease) -> None:
    with services.journal.write(lease) as tx:
        if tx.backlogs.get(board.id).closing or backlog.goal().state != "approved":
            return
        will_edit(tx, board.id, [backlog.file])
    backlog.begin(f"laneherd/{board.name}")


def closing(tx: Transaction, board: BoardRecord, stock: Stock) -> Closing:
    """A goal stays approved if `start` has more to do: after a failure, or after single launches."""
    rows, ran = ticket_rows(tx, board.id), {run.id for run in _runs(tx, board)}
    merged = [key for key, work in rows.items() if work.state == "merged" and work.run in ran]
    failed = [key for key, work in rows.items() if has_failed(tx, work)]
    left = [f"{key} ({t.status})" for key, t in stock.tickets.items() if not (t.is_closed or key in merged + failed)]
    why = "all is built" if not (left or failed) else SPENT if runs_left(tx, board, stock) == 0 else "the rest waits"
    parts = {"Merged, for review": merged, "Failed": failed, "Left": left}
    lines = [f"  {title}: {one_line(', '.join(keys), 500)}" for title, keys in parts.items() if keys]
    note = "\n".join(
        [f"- {day(tx.now)}, run {board.round} by laneherd: {'work has failed' if failed else why}.", *lines]
    )
    goes_on = failed or (left and tx.backlogs.get(board.id).launched_only)
    return Closing(state="approved" if goes_on else "review", note=note)


def has_failed(tx: Transaction, work: WorkRecord) -> bool:
    return work.state in ("failed", "abandoned") and not tx.claims.get(work.id).ending


async def land_statuses(services: Services, board: BoardRecord, backlog: GoalBacklog, lease: Lease) -> bool:
    """Where task files reach the base branch by a pull request. Whether one has been started."""
    key, git = f"statuses:{board.round}", services.checkout(board.project).git
    with services.journal.write(lease) as tx:
        files, earlier = tx.backlogs.get(board.id).unshared, tx.works.all(board=board.id, lane=None)
        # The policy covers it, as it does a plan that was there at the start.
        tx.boards.update(board.id, started_with=key)
    for work in (work for work in earlier if work.branch and work.state == "merged"):
        await delete_branch(git, str(work.branch), str(work.head or work.carries))
    # That of a former scheduling host is removed.
    was_tried = any(work.key == key and work.state != "removed" for work in earlier)
    if was_tried or not (files and isinstance(backlog.sharing, ByPullRequest)):
        return False
    tip, message = await git.tip(board.base_ref), backlog.message(files).strip()
    tree = await git.tree_with(tip, await edited(git, tip, [backlog.planning.root / file for file in files]))
    row = Work(key=key, lane="", title=message.partition("\n")[0], plan="", phases=())
    facts = facts_of(row, None, board.name, board.base, message)
    await start_landing(services, board, row, facts, tip, tree, lease)
    return True


def _runs(tx: Transaction, board: BoardRecord) -> list[RunRecord]:
    """Of its lanes, since it was started."""
    since = tx.budgets.get(budgets.of_board(board.id)).since
    return [run for run in tx.runs.all(started=at_least(since), board=board.id) if tx.works.get(run.work).lane]
