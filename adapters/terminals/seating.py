"""An agent's own pane, and running a turn in it."""

import json
import os
import sys
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ...core.errors import Refusal
from ..process.children import Child, Launch
from ..process.disk import is_locked, write_atomically
from ..process.polling import poll_until
from . import host, seat
from .protocol import Terminal

SCRIPT = (sys.executable, "-I", "-S")
SPOOL = "spool"
_PATIENCE = 30


@dataclass(frozen=True)
class Seat:
    directory: Path

    @property
    def pane(self) -> str | None:
        file = self.directory / "pane"
        return file.read_text() if file.exists() else None

    @property
    def taken(self) -> bool:
        return is_locked(self.directory / seat.TAKEN)

    def prepare(self, terminal: Terminal, title: str, directory: Path, kind: str) -> None:
        """Open its pane, unless that is there. `directory` is what the terminal takes for the pane's."""
        if self.taken:
            return
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        pane = terminal.open(title, directory, [*SCRIPT, seat.__file__, str(self.directory)], kind)
        write_atomically(self.directory / "pane", pane)
        if not poll_until(lambda: self.taken, _PATIENCE, every=0.02):
            terminal.close(pane)
            raise Refusal(f"the pane {pane} did not get ready within {_PATIENCE} s", "check that it can open panes")

    def leave(self, terminal: Terminal) -> None:
        if pane := self.pane:
            terminal.close(pane)
            (self.directory / "pane").unlink(missing_ok=True)


def seated(launch: Launch, place: Path, child: Child) -> Launch:
    """The program on the terminal of the seat at `place`. `host.py` says what the child's output then is."""
    spool = child.directory / SPOOL
    # Made here, where a full disk is waited out. In the child it would end the turn.
    child.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(FileExistsError):
        os.mkfifo(spool, 0o600)
    return replace(launch, argv=[*SCRIPT, host.__file__, "screen", str(place), str(spool), *launch.argv])


def shown(launch: Launch, place: Path) -> Launch:
    """The program as it is, with a copy of its output in the pane."""
    return replace(launch, argv=[*SCRIPT, host.__file__, "copy", str(place), "-", *launch.argv])


class Keyboard:
    """When a person last typed into the pane of a child that is `seated`."""

    def __init__(self, child: Child) -> None:
        self._child = child
        self._offset = 0
        self._typed: float | None = None

    def last_used(self) -> float | None:
        lines, self._offset = self._child.lines(self._offset)
        for line in lines:
            if line.startswith(b'{"typed": '):
                with suppress(ValueError):
                    self._typed = float(json.loads(line)["typed"])
        return self._typed
