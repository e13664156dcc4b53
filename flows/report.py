"""The report flow: it passes each of a board's events on to `watch`, and to Prefect's log and artifacts."""

from collections.abc import Sequence

from prefect import flow, get_run_logger
from prefect.artifacts import acreate_markdown_artifact

from ..core.inbox.reports import event_lines
from ..core.text import slug
from ..engine.inbox.report_feed import feed_reports
from ..journal.records.inbox import EventRecord
from . import engine_context


@flow(name="report", persist_result=False)
async def report(project: str, board: int | None = None) -> None:
    """Collects the events of a board, or those of a project that belong to no board, into reports."""
    await feed_reports(engine_context.services.get().journal, project, board, _log, _archive)


def _log(event: EventRecord) -> None:
    get_run_logger().info("%s", _text(event))


async def _archive(name: str, batch: Sequence[EventRecord]) -> None:
    # Indented, it is a code block that nothing in it can close.
    body = "\n".join(f"    {line}" for event in batch for line in _text(event).split("\n"))
    await acreate_markdown_artifact(
        f"# Report: {slug(name, 100)}\n\n{body}\n",
        key=slug(f"report {name}", 100),
        description=f"Up to `{batch[-1].kind}`",
    )


def _text(event: EventRecord) -> str:
    return event_lines(event.kind, event.lane, event.text)
