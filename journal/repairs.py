"""Reads the repairs of a run from its `lane.repair` events."""

from .db.transaction import Transaction
from .records.inbox import EventRecord
from .records.runs import RunRecord


def repairs_in(tx: Transaction, run: RunRecord) -> list[EventRecord]:
    return tx.events.all(board=run.board, run=run.id, kind="lane.repair")


def cause_of_repair(event: EventRecord) -> str:
    """In words for the owner. An event from before journal version 6 has only what the agent was told."""
    return event.data["cause"] if event.data and "cause" in event.data else event.text.partition(": ")[2]
