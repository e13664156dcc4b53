"""A directory of task and goal files: finding it, reading it, and editing one file."""

import fcntl
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from ...core.errors import Invalid, Problem, Refusal
from ...core.tickets.task_fields import front_matter, with_field
from ...core.tickets.task_files import SETTINGS, Goal, Task, TaskLayout, read_goal, read_layout, read_task
from ...core.tickets.task_graph import Planning
from ..process.disk import write_atomically
from .files import read_text

MAX_FILES = 50_000


@dataclass(frozen=True)
class PlanningFiles:
    root: Path

    @classmethod
    def around(cls, directory: Path) -> Self | None:
        """The search ends at the top of a repository."""
        for each in (directory.resolve(), *directory.resolve().parents):
            if (each / SETTINGS).is_file() or (each / TaskLayout.tasks).is_dir():
                return cls(each)
            if (each / ".git").exists():
                break
        return None

    @classmethod
    def at(cls, directory: Path, root: str | Path | None) -> Self:
        """`root` is what --root says."""
        if root is not None and not (directory / root).is_dir():
            raise Refusal(f"there is no directory {root}", "give --root the directory that holds tasks/")
        if found := cls.around(directory) if root is None else cls((directory / root).resolve()):
            return found
        raise Refusal(f"found no tasks/ and no {SETTINGS} here", 'give --root, or begin: laneherd task add ID "Title"')

    @classmethod
    def new(cls, directory: Path) -> Self:
        """At the top of the repository."""
        return cls(next((each for each in (directory, *directory.parents) if (each / ".git").exists()), directory))

    @cached_property
    def layout(self) -> TaskLayout:
        return read_layout(self._text(SETTINGS))

    @property
    def is_in_use(self) -> bool:
        """Many projects have a tasks/ that holds something else."""
        if (self.root / SETTINGS).is_file():
            return True
        for id in self._task_ids():
            with suppress(Refusal):
                matter = front_matter(self._text(self.layout.task_file(id)) or "", id)
                if matter and {"id", "status", "track"} <= matter.fields.keys():
                    return True
        return False

    def holds(self, path: Path) -> bool:
        """Whether that is the root, or a directory or a file of its tasks or goals."""
        is_task = path.parent == self.root / self.layout.tasks and path.suffix == ".md"
        is_own = path in (self.root, self.root / SETTINGS, self.root / self.layout.tasks, self.root / self.layout.goals)
        return path.exists() and (is_task or is_own or bool(self.goal_in(path))) and self.is_in_use

    def goal_in(self, file: Path) -> str | None:
        """The name of the goal whose file that is."""
        name = file.name.removesuffix(self.layout.suffix)
        return name if file == self.root / self.layout.goal_file(name) and self.is_in_use else None

    def read(self) -> Planning:
        tasks, goals, unread = dict[str, Task](), dict[str, Goal](), dict[str, list[Problem]]()
        for id in self._task_ids():
            try:
                tasks |= {id: task} if (task := self.task(id)) else {}
            except Invalid as invalid:
                unread[id] = invalid.problems
        for name in self._stems(self.layout.goals, self.layout.suffix):
            file = self.layout.goal_file(name)
            try:
                goals[name] = read_goal(self._text(file) or "", file, name)
            except Invalid as invalid:
                unread[file] = invalid.problems
        return Planning(tasks, goals, unread)

    def task(self, id: str) -> Task | None:
        text = self._text(file := self.layout.task_file(id))
        return None if text is None else read_task(text, file)

    def edit(self, file: str, change: Callable[[str], str]) -> None:
        """`change` gets the text with its byte order mark and its line ends."""
        path, lock = (self.root / file).resolve(), os.open(self.root, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            before = path.read_bytes().decode(errors="surrogateescape")
            if (after := change(before)) != before:
                write_atomically(path, after, path.stat().st_mode & 0o777)
        except OSError as error:
            raise Refusal(f"cannot edit {file}: {error.strerror}", f"look at {path}") from None
        finally:
            os.close(lock)

    def set(self, file: str, fields: Mapping[str, str | None]) -> None:
        """None leaves a key as it is."""

        def change(text: str) -> str:
            for key, value in fields.items():
                text = text if value is None else with_field(text, file, key, value)
            return text

        self.edit(file, change)

    def create(self, file: str, text: str) -> None:
        (path := self.root / file).parent.mkdir(parents=True, exist_ok=True)
        try:
            with path.open("x", encoding="utf-8") as new:
                new.write(text)
        except FileExistsError:
            raise Refusal(f"{file} exists already", "choose another id") from None

    def _task_ids(self) -> list[str]:
        return [id for id in self._stems(self.layout.tasks, ".md") if id.upper() != "README"]

    def _stems(self, directory: str, suffix: str) -> list[str]:
        names = sorted(file.name for file in (self.root / directory).glob("[!.]*") if file.name.endswith(suffix))
        if len(names) > MAX_FILES:
            raise Refusal(f"{directory} has more than the limit of {MAX_FILES:,} files", "move old ones elsewhere")
        return [name.removesuffix(suffix) for name in names]

    def _text(self, file: str) -> str | None:
        return read_text(self.root / file, file)
