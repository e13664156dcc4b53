"""What a project reads from each sender, and having it read now."""

from contextlib import suppress
from dataclasses import dataclass

from ...core.errors import Refusal
from ...core.sources.source_file import Filled
from ...core.webhooks.signatures import Sender
from ...journal.due import Job
from ...journal.sources import source_id
from ...sources.files import project_sources, recipes
from ..services import Services
from ..tickets.backlogs import load_tracker_board


@dataclass(frozen=True)
class Reader:
    job: Job
    title: str
    sender: Sender
    repositories: tuple[str, ...]
    """Empty if it is not bound to any."""

    def follows(self, repository: str | None) -> bool:
        return repository is None or not self.repositories or repository in map(str.lower, self.repositories)


def readers_of(services: Services, project: str) -> list[Reader]:
    checkout, found = services.checkout(project), list[Reader]()
    with services.journal.read() as tx:
        site = tx.watches.get(project).site
        running = tx.boards.all(project=project, state="running")
        boards = [board for board in running if (backlog := tx.backlogs.find(id=board.id)) and not backlog.goal]
    if site:
        found.append(Reader(Job("watch", project), f"the forge ({site.repo})", site.kind, (site.repo, site.origin)))
    for board in boards:
        # The board itself reports an error in its file.
        with suppress(Refusal):
            tracker = load_tracker_board(checkout, board.path)
            if sender := recipes()[tracker.file.tracker]().webhook:
                job = Job("board", project, board.id)
                found.append(Reader(job, f"the board {board.name}", sender, _named(tracker.given.get("repo"))))
    for name, file in project_sources(checkout).items():
        if isinstance(file.read, Filled) and (source := file.read.source).webhook:
            job = Job("source", project, name=name)
            found.append(Reader(job, f"the source {name}", source.webhook, _named(source.given.get("repo"))))
    return found


def cue(services: Services, job: Job) -> bool:
    """Makes sure that a read begins after now. False if that has to be tried again."""
    with services.journal.write() as tx:
        if job.board is not None:
            services.backlog_cues[job.board] = object()
            for board in tx.boards.all(id=job.board, state="running"):
                tx.boards.update(board.id, due=True)
        elif job.name is None:
            tx.watches.update(job.project, due=True)
        elif source := tx.sources.find(id=source_id(job.project, job.name), removed=False):
            # It stays due until its read has ended, so that read may have begun already.
            if source.due:
                return False
            tx.sources.update(source.id, due=True)
    return True


def _named(repository: object) -> tuple[str, ...]:
    return (str(repository),) if repository else ()
