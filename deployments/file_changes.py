"""Notices edits: it wakes a project's boards, and reads its triggers, sources and channels again."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import Refusal
from ..flows.project_files import read_project
from ..journal import hosts
from ..journal.wakeups import wake_boards, wake_parked
from ..tasks.services import Services

_SETTINGS = (".laneherd/config", ".laneherd/pipelines/lane")
_RECENT = 5

Stamp = tuple[int, int] | None


@dataclass
class FileChanges:
    """Looks at a handful of files, where a watcher would miss what changes while it is being set up."""

    services: Services
    _stamps: dict[Path, Stamp] = field(default_factory=dict[Path, Stamp])
    _settings: dict[str, object] = field(default_factory=dict[str, object])
    _git_directories: dict[Path, Path] = field(default_factory=dict[Path, Path])

    async def look(self) -> None:
        self.look_at_settings()
        before, self._stamps = self._stamps, {}
        for project, files in (await self._files()).items():
            self._stamps |= {file: _stamp(file) for file in files}
            if any(self._has_changed(file, before) for file in files):
                with self.services.journal.write() as tx:
                    wake_boards(tx, project)
                    wake_parked(tx, project)

    def look_at_settings(self) -> None:
        with self.services.journal.read() as tx:
            roles = {each.id: (each.host, hosts.reports(tx, each.id)) for each in hosts.projects_here(tx)}
        for project, role in roles.items():
            files = self.services.checkout(project).settings_files.values()
            if (seen := (role, {file: _stamp(file) for file in files})) != self._settings.get(project):
                read_project(self.services, project)
                self._settings[project] = seen

    def _has_changed(self, file: Path, before: dict[Path, Stamp]) -> bool:
        stamp = self._stamps[file]
        if file in before:
            return stamp != before[file]
        # Seen for the first time, it may have changed just after the board read it.
        return stamp is not None and stamp[0] / 1e9 > time.time() - _RECENT

    async def _files(self) -> dict[str, list[Path]]:
        with self.services.journal.read() as tx:
            boards = tx.boards.all(project=hosts.scheduled_here(tx), state="running")
            ids = tuple(id for (id,) in tx.requests.values("work", state="open", topic=("publish", "merge")))
            asked = tx.works.values("board branch", id=ids)
        files: dict[str, list[Path]] = {}
        for board in boards:
            checkout = self.services.checkout(board.project)
            names = [board.path, *board.files, *(name + suffix for name in _SETTINGS for suffix in (".yaml", ".yml"))]
            files.setdefault(board.project, []).extend(checkout.root / name for name in names)
            try:
                git = self._git_directories.get(checkout.root) or await checkout.git.directory("--git-common-dir")
            except Refusal:
                continue
            self._git_directories[checkout.root] = git
            refs = [board.base_ref, *(f"refs/heads/{branch}" for id, branch in asked if id == board.id)]
            files[board.project] += [git / name for name in ("reftable/tables.list", *refs)]
        return files


def _stamp(file: Path) -> Stamp:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ino
