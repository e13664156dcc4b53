"""Releases a board's events to `watch` as they come, and gathers them into reports for the archive."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from ...journal import events, hosts
from ...journal.db.database import Journal
from ...journal.records.inbox import EventRecord

LIFETIME = 24 * 3600
ROUTINE_WAIT = 15 * 60
"""Routine events wait this long for one that needs a decision, and then get a report of their own."""

Log = Callable[[EventRecord], None]
Archive = Callable[[str, Sequence[EventRecord]], Awaitable[None]]
"""Takes the name of the project and its board, and the events of one report."""


async def feed_reports(journal: Journal, project: str, board: int | None, log: Log, archive: Archive) -> None:
    """While the board runs, and for a day at most. Without a board, for the project's events that belong to none."""
    # On its own, so that `watch` hears of everything while the archive is slow or down.
    publishing = asyncio.create_task(_publish(journal, project, board, log))
    try:
        await _gather(journal, project, board, archive, publishing)
    finally:
        publishing.cancel()


async def _publish(journal: Journal, project: str, board: int | None, log: Log) -> None:
    async for _ in journal.changes(60):
        with journal.read() as tx:
            fresh = events.unread(tx, "report", project, board)
        if fresh:
            with journal.write() as tx:
                events.advance(tx, "report", project, board, fresh[-1].seq)
            for event in fresh:
                log(event)


async def _gather(
    journal: Journal, project: str, board: int | None, archive: Archive, publishing: asyncio.Task[None]
) -> None:
    until = journal.clock() + LIFETIME
    async for _ in journal.changes(60):
        if publishing.done():
            publishing.result()
        with journal.read() as tx:
            record = tx.boards.find(id=board)
            name = f"{tx.projects.get(project).name} {record.name if record else ''}".strip()
            pending = events.unread(tx, events.ARCHIVE, project, board)
            published = events.cursor(tx, "report", project, board)
            busy = record.state == "running" if record else tx.runs.find(project=project, board=None, state="running")
            if not hosts.reports(tx, project):
                return
        ending = not busy or journal.clock() > until
        if not pending:
            if ending:
                return
        elif pending[-1].seq <= published and (
            ending or any(event.wakes for event in pending) or pending[0].time + ROUTINE_WAIT < journal.clock()
        ):
            await archive(name, pending)
            with journal.write() as tx:
                events.advance(tx, events.ARCHIVE, project, board, pending[-1].seq)
