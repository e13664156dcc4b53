"""Starting a flow is writing a row: these mark what is due, and `due` lists it for the reconciler."""

from dataclasses import dataclass
from typing import Literal

from . import hosts
from .db.conditions import at_most
from .db.transaction import Transaction
from .records.runs import LIVE, RunRecord

RESUMING = "resuming"
TAKER = "takes from the queue"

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
    """A lane has stopped working: wake the boards that have work ready for its place, or entries that follow it."""
    for board in tx.boards.all(project=project, state="running", due=False):
        if board.kind == "queue" or tx.works.find(board=board.id, state="waiting", ready=True):
            tx.boards.update(board.id, due=True)


def due(tx: Transaction) -> list[Job]:
    """It is asked every second, so it reads only rows that are marked or under way."""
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
    retried = tuple(id for (id,) in tx.backlogs.values("id", retry_at=at_most(tx.now)))
    boards = {*tx.boards.values("id project", due=True), *tx.boards.values("id project", id=retried)}
    shared += [Job("board", project, id) for id, project in sorted(boards)]
    jobs += [job for job in shared if job.project in own]
    feeds = {*tx.boards.values("project id", state="running"), *tx.feeds.values("project board", unarchived=True)}
    reported = {project for project in {project for project, _ in feeds} if hosts.reports(tx, project)}
    reports = [Job("report", project, board) for project, board in feeds if project in reported]
    return jobs + sorted(reports, key=lambda job: (job.board is None, job.board, job.project))
