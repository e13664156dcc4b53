"""Pull requests on a hosted forge, and what their ends mean for the work."""

from ..core.forge.pulls import Pull
from . import orders
from .db.transaction import Transaction
from .due import wake_boards
from .notices import clear_notices
from .records.forge import PullRecord
from .records.runs import LIVE
from .runs import mark_merged


def attach(tx: Transaction, project: str, work: int, shown: Pull, head: str) -> PullRecord:
    """The work's pull request has `head` now. Unlike one that the watcher finds, it has no baseline: all is news."""
    known = tx.pulls.find(project=project, number=shown.number)
    record = known or tx.pulls.add(PullRecord(project=project, number=shown.number, shown=shown))
    if (record.work, record.head) == (work, head):
        return record
    clear_notices(tx, f"{project}/preview/{work}")
    tx.pulls.update(record.id, work=work, state="open", head=head, pushed=tx.now, feedback=0)
    return touch(tx, record)


def touch(tx: Transaction, record: PullRecord) -> PullRecord:
    """The lane has changed it, and judges it again only after a read that began later."""
    tx.watches.update(record.project, due=True)
    return tx.pulls.update(record.id, touched=tx.now, stale=True)


def end_work(tx: Transaction, record: PullRecord) -> None:
    """Its pull request is no longer open."""
    work, shown = tx.works.get(record.work), record.shown
    board = tx.boards.get(work.board)
    if work.state in ("merged", "undone", "removed"):
        return
    if shown.state == "merged" and shown.base == board.base:
        mark_merged(tx, work.id, shown.merged_as or shown.head, f"is found merged into {board.base}")
        # A commit that the lane has made since is not merged, and keeps its branch.
        tx.works.update(work.id, head=shown.head)
        return
    how = "closed by hand" if shown.state == "closed" else "merged into another branch"
    reason = f"its pull request #{shown.number} was {how}"
    tx.pulls.update(record.id, work=None)
    if run := tx.runs.find(id=work.run, state=LIVE):
        if not run.cancels:
            orders.cancel(tx, run, reason, now=True)
    elif work.state != "abandoned":
        tx.works.update(work.id, state="abandoned", reason=reason)
        wake_boards(tx, record.project)
