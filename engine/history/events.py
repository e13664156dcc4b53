"""Prunes the events that every reader has had."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from ...journal import events, watchers
from ...journal.db.conditions import IS_SET, above, starts_with
from ...journal.db.database import Journal
from ...journal.db.transaction import Transaction
from ...journal.recap import setbacks_to_keep
from ...journal.records.inbox import EventRecord

AT_ONCE = 500
COMPLAINTS = 100


def prune_events(journal: Journal, project: str, before: float) -> Iterator[None]:
    """Yields after each transaction."""
    with journal.read() as tx:
        boards = [id for (id,) in tx.boards.values("id", project=project)]
        boards = [id for id in (None, *boards) if _oldest(tx, project, id) < before]
    for board in boards:
        for unlisted in (False, True):
            after: int | None = 0
            while after is not None:
                with journal.write() as tx:
                    after = _prune_page(tx, project, board, unlisted, after, before)
                yield


def _oldest(tx: Transaction, project: str, board: int | None) -> float:
    firsts = (tx.events.find(project=project, board=board, unlisted=unlisted) for unlisted in (False, True))
    return min((event.time for event in firsts if event), default=tx.now)


def _prune_page(
    tx: Transaction, project: str, board: int | None, unlisted: bool, after: int, before: float
) -> int | None:
    """Returns where the next page begins, unless no later event can go."""
    delivered = _delivered(tx, project, board, unlisted, before)
    # A digest tells of all that has happened since the last.
    digests = tx.channels.values("digested", project=project, removed=None, cron=IS_SET)
    before = min([before, *(time for (time,) in digests)])
    page = tx.events.all(project=project, board=board, unlisted=unlisted, seq=above(after), limit=AT_ONCE)
    old = list(takewhile(lambda event: event.seq <= delivered and event.time < before, page))
    tx.events.delete(seq=tuple({event.seq for event in old} - _needed(tx, project, board, old)))
    if board and old and not tx.events.find(board=board):
        tx.feeds.delete(id=events.feed_id(project, board))
        tx.cursors.delete(id=starts_with(events.cursor_id("", project, board)))
    return old[-1].seq if len(old) == AT_ONCE else None


def _delivered(tx: Transaction, project: str, board: int | None, unlisted: bool, before: float) -> int:
    """Up to which event. A channel or a trigger counts for as long as the config has it, and one who watches for as
    long as they come back. The last event of all stays, since new readers begin there."""
    ends = [events.latest(tx) - 1, *(seq for (seq,) in tx.channels.values("seq", project=project, removed=None))]
    ends += [record.seq for record in tx.triggers.all(project=project) if record.trigger.event]
    if not unlisted:
        ends.append(events.cursor(tx, events.ARCHIVE, project, board))
        if (watched := watchers.slowest(tx, project, board, before)) is not None:
            ends.append(watched)
    return min(ends)


def _needed(tx: Transaction, project: str, board: int | None, old: Sequence[EventRecord]) -> set[int]:
    """Those of a run that is not pruned or that have started one, of an open request, of quiet hours, and of a
    night's recap."""
    runs = tx.runs.values("id pruned", id=tuple({event.run for event in old if event.run}))
    whole = {id for id, pruned in runs if not pruned}
    asked = {id for (id,) in tx.requests.values("id", project=project, state="open")}
    causes = tx.runs.values("event pruned", event=tuple(event.seq for event in old))
    return {
        *(event.seq for event in old if event.run in whole or event.request in asked),
        *(seq for seq, pruned in causes if not pruned),
        *(seq for (kept,) in tx.channels.values("kept", project=project) for seq in kept),
        *(event.seq for event in (setbacks_to_keep(tx, tx.boards.get(board)) if board else ())),
        # By these a trigger knows what it has complained of.
        *(event.seq for event in tx.events.newest(COMPLAINTS, order="time", project=project, kind="trigger.invalid")),
    }
