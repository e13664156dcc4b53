"""Starting a flow is writing a row: these mark what is due, and `due` lists it for the reconciler."""

from dataclasses import dataclass
from typing import Literal

from ..core.inbox.event_kinds import KINDS
from . import events, hosts
from .db.conditions import above, at_most
from .db.transaction import Transaction
from .records.runs import LIVE, RunRecord

RESUMING = "resuming"
TAKER = "takes from the queue"
_FOR_TICKETS = (
    *(f"lane.{name}" for name in ("started", "repair", "progress", "unchanged", "done", "failed")),
    *("pr.published", "pr.merged", "ticket.released", "ticket.cancelled", "run.retried"),
    *sorted(kind for kind in KINDS if kind.startswith(("request.", "decision."))),
)
"""The events that may change what a ticket should show."""

FlowName = Literal["board", "checks", "digest", "lane", "merge", "pipeline", "report", "source", "watch"]


@dataclass(frozen=True)
class Job:
    """What one flow run executes. No two flow runs execute the same job at once."""

    flow: FlowName
    project: str
    board: int | None = None
    run: str | None = None
    name: str | None = None
    """Of a source, or of a digest's channel."""

    def __str__(self) -> str:
        stem = f"{self.flow}:{self.run or self.board or self.project}"
        return f"{stem}/{self.name}" if self.name else stem


def job_of(run: RunRecord) -> Job:
    return Job("lane" if run.work else "pipeline", run.project, run.board, run.id)


def wake_run(tx: Transaction, id: str) -> None:
    run = tx.runs.get(id)
    if run.state in ("running", "waiting", "parked"):
        reason = run.reason if run.state == "running" else RESUMING
        tx.runs.update(id, state="running", reason=reason, wakes=run.wakes + 1, wake_at=None)


def wake_parked(tx: Transaction, project: str) -> None:
    for run in tx.runs.all(project=project, state="parked"):
        wake_run(tx, run.id)


def wake_takers(tx: Transaction, project: str) -> None:
    """The queue of prompts has changed: wake the runs that are taking from it."""
    wake_runs_with_memo(tx, project, TAKER)


def wake_runs_with_memo(tx: Transaction, project: str, key: str) -> None:
    for (id,) in tx.runs.values("id", project=project, state=LIVE):
        if tx.memos.find(run=id, key=key):
            wake_run(tx, id)


def overdue(tx: Transaction) -> list[str]:
    """The runs whose time to look again has come."""
    return [id for (id,) in tx.runs.values("id", wake_at=at_most(tx.now), state=("waiting", "parked"), host=tx.here)]


def wake_boards(tx: Transaction, project: str) -> None:
    for board in tx.boards.all(project=project, state="running"):
        tx.boards.update(board.id, due=True)


def offer_seat(tx: Transaction, project: str) -> None:
    """A lane has stopped working: wake the boards that have work ready for its place."""
    for board in tx.boards.all(project=project, state="running", due=False):
        if tx.works.find(board=board.id, state="waiting", ready=True):
            tx.boards.update(board.id, due=True)


def due(tx: Transaction) -> list[Job]:
    runnable = {
        run.id: run for run in (*tx.runs.all(state="running", host=tx.here), *tx.runs.all(untidy=True, host=tx.here))
    }
    jobs = [job_of(runnable[id]) for id in sorted(runnable)]
    own = hosts.scheduled_here(tx)
    entries = [*tx.merges.all(state="queued"), *tx.merges.all(state="withdrawn", enqueued=True)]
    shared = [Job("merge", project) for project in {entry.project for entry in entries}]
    shared += [Job("watch", watch.id) for watch in tx.watches.all(due=True)]
    shared += [Job("checks", project) for project in {probe.project for probe in tx.probes.all(state="checking")}]
    shared += [Job("source", source.project, name=source.name) for source in tx.sources.all(due=True)]
    shared += [Job("digest", channel.project, name=channel.name) for channel in tx.channels.all(due=True)]
    jobs += [job for job in shared if job.project in own]
    reported = [id for (id,) in tx.projects.values("id") if hosts.reports(tx, id)]
    for board in tx.boards.all():
        if board.project in own and (board.due or (board.kind != "plan" and _has_news_for_tickets(tx, board.id))):
            jobs.append(Job("board", board.project, board.id))
        if board.project in reported and (board.state == "running" or _unreported(tx, board.project, board.id)):
            jobs.append(Job("report", board.project, board.id))
    return jobs + [Job("report", project) for project in reported if _unreported(tx, project, None)]


def _has_news_for_tickets(tx: Transaction, board: int) -> bool:
    backlog = tx.backlogs.get(board)
    if backlog.retry_at is not None and backlog.retry_at <= tx.now:
        return True
    return tx.events.find(seq=above(backlog.seq), board=board, kind=_FOR_TICKETS) is not None


def _unreported(tx: Transaction, project: str, board: int | None) -> bool:
    after = events.cursor(tx, "artifact", project, board)
    return tx.events.find(seq=above(after), project=project, board=board, unlisted=False) is not None
