"""Which chats coordinate, what is being watched, and the notes that chats leave. Files, so hooks need no engine."""

import fcntl
import json
import os
import time
from collections.abc import Generator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from ...core.text import slug, unused
from ..git.repository import repository_at
from ..process.disk import write_atomically
from .home import Home

OFFERED_FOR = 24 * 3600
"""How long a note waits for its fresh chat."""
KEPT_FOR = 30 * 24 * 3600
_EVERY_PROJECT = "all"


class Coordinator(NamedTuple):
    directory: str
    name: str | None
    relieved: bool = False
    """It has handed over."""


class Coordinators(NamedTuple):
    home: Home

    def of(self, session: str) -> Coordinator | None:
        with suppress(OSError, ValueError, TypeError):
            return Coordinator(**json.loads(self._session_file(session).read_bytes()))
        return None

    def register(self, session: str, directory: Path, name: str | None, began: float | None = None) -> None:
        """A later call from outside any project, or without a name, forgets neither.

        A command that `began` before the chat handed over does not undo that.
        """
        known, repository = self.of(session), repository_at(directory)
        if known and known.relieved and began and began < self._session_file(session).stat().st_mtime:
            return
        if known and not (repository and repository.is_registered):
            directory = Path(known.directory)
        elif repository:
            directory = repository.root
        self.record(session, Coordinator(str(directory), name or (known and known.name)))

    def record(self, session: str, coordinator: Coordinator) -> None:
        self._tidy()
        write_atomically(self._session_file(session), json.dumps(coordinator._asdict()))

    @contextmanager
    def watching(self, directory: Path) -> Generator[None]:
        """A lock ends with its holder, however that dies. Only hooks look at it, so a watch can do without."""
        with ExitStack() as held:
            with suppress(OSError):
                lock = held.enter_context(self.home.lock(f"watch-{_project(directory)}").open("a"))
                fcntl.flock(lock, fcntl.LOCK_SH)
            yield

    def is_watched(self, directory: Path) -> bool:
        for project in {_project(directory), _EVERY_PROJECT}:
            with suppress(FileNotFoundError), (self.home.path / "locks" / f"watch-{project}").open() as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    return True
        return False

    def leave_note(self, directory: Path, name: str | None, text: str) -> Path:
        """It is offered in place of this coordinator's last one, whose file stays."""
        self._tidy()
        project = _project(directory)
        stem = unused(f"{project}-{time.strftime('%Y%m%d-%H%M%S')}", (each.stem for each in self._folder.iterdir()))
        write_atomically(note := self._folder / f"{stem}.md", text)
        write_atomically(self._folder / f"{project}.{slug(name or '')}.offer", note.name)
        return note

    def take_note(self, directory: Path) -> Path | None:
        """The latest that is on offer, for one chat only."""
        offers = {offer: offer.stat().st_mtime for offer in self._folder.glob(f"{_project(directory)}.*.offer")}
        for offer in sorted(offers, key=offers.__getitem__, reverse=True):
            with suppress(FileNotFoundError):
                note = self._folder / offer.read_text()
                offer.unlink()
                if time.time() - offers[offer] < OFFERED_FOR and note.exists():
                    return note
        return None

    @property
    def _folder(self) -> Path:
        return self.home.path / "coordinators"

    def _session_file(self, session: str) -> Path:
        return self._folder / f"{slug(session, 100)}.session"

    def _tidy(self) -> None:
        for file in self.home.directory(self._folder.name).iterdir():
            with suppress(FileNotFoundError):
                if time.time() - file.stat().st_mtime > KEPT_FOR:
                    file.unlink()


def _project(directory: Path) -> str:
    """The same from each of its worktrees, and before the engine knows it."""
    if repository := repository_at(directory):
        return f"{slug(repository.git.parent.name) or 'project'}-{crc32(os.fsencode(repository.git)):08x}"
    return _EVERY_PROJECT
