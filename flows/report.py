"""The report flow: it passes each of a board's events on to `watch`, and to Prefect's log and artifacts."""

import asyncio
from collections.abc import Sequence

from prefect import flow, get_run_logger
from prefect.artifacts import acreate_markdown_artifact

from ..core.inbox.reports import event_lines
from ..core.text import slug
from ..journal import events, hosts
from ..journal.db.database import Journal
from ..journal.records.inbox import EventRecord
from . import engine_context

LIFETIME = 24 * 3600
ROUTINE_WAIT = 15 * 60
"""Routine events wait this long for one that needs a decision, and then get an artifact of their own."""


@flow(name="report", persist_result=False)
async def report(project: str, board: int | None = None) -> None:
    """Collects the events of a board, or those of a project that belong to no board, into reports."""
    journal = engine_context.services.get().journal
    # On its own, so that `watch` hears of everything while Prefect's server is slow or down.
    publishing = asyncio.create_task(_publish(journal, project, board))
    try:
        await _archive(journal, project, board, publishing)
    finally:
        publishing.cancel()


async def _publish(journal: Journal, project: str, board: int | None) -> None:
    async for _ in journal.changes(60):
        with journal.read() as tx:
            fresh = events.unread(tx, "report", project, board)
        if fresh:
            with journal.write() as tx:
                events.advance(tx, "report", project, board, fresh[-1].seq)
            for event in fresh:
                get_run_logger().info("%s", _text([event]))


async def _archive(journal: Journal, project: str, board: int | None, publishing: asyncio.Task[None]) -> None:
    until = journal.clock() + LIFETIME
    async for _ in journal.changes(60):
        if publishing.done():
            publishing.result()
        with journal.read() as tx:
            record = tx.boards.find(id=board)
            name = f"{tx.projects.get(project).name} {record.name if record else ''}".strip()
            pending = events.unread(tx, "artifact", project, board)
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
            # Indented, it is a code block that nothing in it can close.
            body = "\n".join(f"    {line}" for line in _text(pending).split("\n"))
            await acreate_markdown_artifact(
                f"# Report: {slug(name, 100)}\n\n{body}\n",
                key=slug(f"report {name}", 100),
                description=f"Up to `{pending[-1].kind}`",
            )
            with journal.write() as tx:
                events.advance(tx, "artifact", project, board, pending[-1].seq)


def _text(batch: Sequence[EventRecord]) -> str:
    return "\n".join(event_lines(event.kind, event.lane, event.text) for event in batch)
