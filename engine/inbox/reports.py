"""What `watch` is given: the events that the report flow has passed on, beyond the reader's own cursor."""

from collections.abc import Sequence

from ...core.inbox.callers import UNNAMED, Caller
from ...journal import events
from ...journal.db.transaction import Transaction
from ...journal.records.inbox import CursorRecord, EventRecord

Feed = tuple[str, int | None]
"""A project, and one of its boards or none."""


def pending(tx: Transaction, caller: Caller, feeds: Sequence[Feed], everything: bool) -> list[EventRecord]:
    """Nothing while all of it is routine, unless `everything` is wanted or a whole page has piled up."""
    found: list[EventRecord] = []
    for project, board in feeds:
        published = events.cursor(tx, "report", project, board)
        found += [event for event in events.unread(tx, _reader(caller), project, board) if event.seq <= published]
    due = everything or len(found) >= events.PAGE or any(event.wakes for event in found)
    return sorted(found, key=lambda event: event.seq) if due else []


def acknowledge(tx: Transaction, caller: Caller, seqs: Sequence[int]) -> None:
    latest = {(event.project, event.board): event.seq for event in tx.events.all(seq=tuple(seqs))}
    for (project, board), seq in latest.items():
        events.advance(tx, _reader(caller), project, board, seq)


def is_last_status(tx: Transaction, caller: Caller, projects: Sequence[str], digest: int, printed: bool) -> bool:
    """Once it is `printed`, it is."""
    last = CursorRecord(id=f"{' '.join(projects)}//status {caller}", seq=digest)
    return (tx.cursors.put(last) if printed else tx.cursors.find(id=last.id)) == last


def _reader(caller: Caller) -> str:
    """A chat that gives no name reads on where the owner's `watch` has stopped."""
    return "watch owner" if caller.name == UNNAMED else f"watch {caller}"
