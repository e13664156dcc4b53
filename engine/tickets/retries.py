"""Sets when a goal or a tracker board is looked at again without a cause, and reports a tracker that stays down."""

from collections.abc import Generator
from contextlib import contextmanager

from ...adapters.http.api import Unreachable
from ...core.errors import Refusal
from ...journal import events
from ...journal.db.database import Journal
from ...journal.db.transaction import Transaction
from ...journal.leases import Lease
from ...journal.records.boards import BoardRecord
from ...journal.requests import clear_notices, raise_notice
from ..steps.forge_access import PATIENCE
from .write_backs import owed, served

AFTER_A_FAULT = 60


@contextmanager
def retried(journal: Journal, board: BoardRecord, lease: Lease) -> Generator[float]:
    """Around a pass of the board loop. Yields the time at which it began."""
    with journal.write(lease) as tx:
        began = tx.now
        # Should this pass be cut short, another comes by itself.
        tx.backlogs.update(board.id, retry_at=began + AFTER_A_FAULT)
    try:
        yield began
    except Refusal as fault:
        with journal.write(lease) as tx:
            _note_fault(tx, board, fault)
        raise
    with journal.write(lease) as tx:
        times = [claim.retry_at for claim in tx.claims.all(board=board.id, held=True)]
        if (own := tx.backlogs.get(board.id).retry_at) != began + AFTER_A_FAULT:
            times.append(own)
        soonest = min((time for time in times if time and time > began), default=None)
        tx.backlogs.update(board.id, retry_at=soonest, unreachable=None)
        tx.boards.update(board.id, problem=None)
        clear_notices(tx, _notice(board))


def _note_fault(tx: Transaction, board: BoardRecord, fault: Refusal) -> None:
    record, retry_at = tx.backlogs.get(board.id), tx.now + AFTER_A_FAULT
    if isinstance(fault, Unreachable):
        since, retry_at = record.unreachable or tx.now, max(retry_at, fault.until or 0)
        tx.backlogs.update(board.id, unreachable=since)
        # The loop reports only a problem that the board does not have yet, and an outage may be short.
        tx.boards.update(board.id, problem=fault.cause)
        if tx.now >= since + PATIENCE:
            text = f"{board.name}: {fault.cause}"
            raise_notice(tx, events.about_board(board), _notice(board), "ticket.unreachable", text)
    has_debts = board.state == "running" or owed(tx, board.id) or served(tx, board.id) or record.unshared
    tx.backlogs.update(board.id, retry_at=retry_at if has_debts else None)


def _notice(board: BoardRecord) -> str:
    return f"ticket/{board.id}/unreachable"
