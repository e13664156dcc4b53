"""What a program needs of its sandbox beyond what every program of a lane has: for an agent, its login and sessions."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from ..process.disk import write_atomically
from .protocol import Rule


@dataclass(frozen=True)
class AgentFolder:
    """An agent's own, in the home directory. Its settings and hooks lie there too, and run in the owner's sessions.

    So lanes get a stand-in. It shows the real entries read-only, and what is new in it stays there.
    """

    path: Path
    kept: tuple[str, ...]
    """The entries that are really written: the login and the sessions. One that ends in a slash is made."""
    scratch: tuple[str, ...] = ()
    """Patterns for those that the agent writes for itself, and of which lanes have their own."""
    unseen: tuple[str, ...] = ()
    """The same, where the real ones must not be written even without a stand-in."""
    fresh: tuple[str, ...] = ()
    """Folders that each process gets empty, since they go by process ids."""
    copied: Mapping[str, Path] = field(default_factory=dict[str, Path])
    """Settings that the agent also writes. Lanes have a copy, which follows the owner's edits."""

    def prepare(self, stand_in: Path | None) -> Iterator[Rule]:
        """Without a stand-in, as on macOS, the scratch entries are the real ones."""
        (path := self.path.resolve()).mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in self.kept:
            if name.endswith("/"):
                (path / name).mkdir(mode=0o700, parents=True, exist_ok=True)
        if stand_in is None:
            yield from (Rule(path / name, "write") for name in (*self.scratch, *self.fresh))
            yield from (Rule(path / (name if name.endswith("/") else f"{name}*"), "write") for name in self.kept)
            yield from (Rule(original.resolve(), "read") for original in self.copied.values())
            yield from (Rule(path / name, "write") for name in self.kept)
            return
        self._furnish(stand_in, path)
        yield Rule(path, "write", stand_in)
        own = (*self.scratch, *self.unseen, *self.fresh, *self.copied)
        for entry in path.iterdir():
            if not any(fnmatchcase(entry.name, pattern) for pattern in own):
                yield Rule(entry, "read", entry.resolve())
        yield from (Rule(path / name, "scratch") for name in self.fresh)
        yield from (Rule(path / name, "write", (path / name).resolve()) for name in self.kept)

    def _furnish(self, stand_in: Path, path: Path) -> None:
        stand_in.mkdir(mode=0o700, parents=True, exist_ok=True)
        for entry in os.scandir(stand_in):
            # A mount leaves an empty file, which would pass for the settings or the login once the real one is gone.
            is_left_over = entry.stat(follow_symlinks=False).st_mode & 0o222 == 0 and not (path / entry.name).exists()
            if entry.is_symlink() or (is_left_over and entry.is_file()):
                Path(entry).unlink(missing_ok=True)
        for name, original in self.copied.items():
            seen = stand_in.with_name(f"{stand_in.name}-{name}.seen")
            with suppress(FileNotFoundError):
                version = str(original.stat().st_mtime_ns)
                if not (seen.exists() and seen.read_text() == version and (stand_in / name).is_file()):
                    shutil.rmtree(stand_in / name, ignore_errors=True)
                    write_atomically(stand_in / name, original.read_bytes())
                    write_atomically(seen, version)


@dataclass(frozen=True)
class Needs:
    variables: tuple[str, ...] = ()
    """Those of the owner's that it keeps although they look like secrets; `AWS_*` stands for many."""
    hosts: tuple[str, ...] = ()
    folders: tuple[AgentFolder, ...] = ()
    rules: tuple[Rule, ...] = ()
    login: Path | None = None
    """The file that holds it."""
