"""Keeps a lane off a port on which another program listens, where its tests would reach that program."""

from ...adapters.system.ports import is_taken
from ...journal.boards import free_ports
from ...journal.db.transaction import Transaction
from ...journal.records.boards import WorkRecord


def leave_a_taken_port(tx: Transaction, work: WorkRecord) -> None:
    """Before the work begins. A port that the board names stays, and so does that of a lane which is open already."""
    lane = tx.lanes.get(work.lane)
    if not (work.definition.port or lane.worktree) and is_taken(lane.port):
        tx.lanes.update(lane.id, port=next(port for port in free_ports(tx) if not is_taken(port)))
