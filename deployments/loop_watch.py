"""Whether the engine's event loops still turn."""

import asyncio
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from traceback import walk_stack
from types import FrameType

from ..adapters.process import isolation
from ..journal.db import errors

LONGEST_WAIT = 300
"""Seconds for which a loop may go from one statement of the journal to the next, or make a worktree's environment."""
_ISOLATION = str(Path(isolation.__file__).parent)
"""It starts the owner's Pythons, each of which may take a minute, and would again after a restart."""
_JOURNAL = str(Path(errors.__file__).parent)
_IN_THE_DRIVER = ("_execute", "connect")


@dataclass
class _Loop:
    loop: asyncio.AbstractEventLoop
    thread: int
    asked: float | None = None
    """Since when it owes an answer."""

    def ask(self) -> None:
        if self.asked is None:
            self.asked = time.monotonic()
            self.loop.call_soon_threadsafe(setattr, self, "asked", None)


class LoopWatch:
    def __init__(self) -> None:
        self._loops: list[_Loop] = []
        self._calls: set[FrameType] = set()
        """The calls to the database that were under way at the last look."""

    def add(self) -> None:
        """The caller's own loop."""
        self._loops.append(_Loop(asyncio.get_running_loop(), threading.get_ident()))

    def are_alive(self) -> bool:
        """Whether each has answered since the last call, or waits for what no restart would speed up."""
        if any(each.loop.is_closed() for each in self._loops):
            return False
        late = {each.thread: asked for each in self._loops if (asked := each.asked) is not None}
        for each in self._loops:
            each.ask()
        tops = sys._current_frames() if late else {}  # pyright: ignore[reportPrivateUsage]
        frames = {thread: _frames_in(_JOURNAL, top) for thread, top in tops.items()}
        before = self._calls
        self._calls = {frame for own in frames.values() for frame in own if frame.f_code.co_name in _IN_THE_DRIVER}
        if not late:
            return True
        is_within_bounds = time.monotonic() - min(late.values()) < LONGEST_WAIT
        is_journal_busy = bool(self._calls if is_within_bounds else self._calls & before)
        return all(
            (is_journal_busy and frames.get(thread))
            or (is_within_bounds and thread in tops and _frames_in(_ISOLATION, tops[thread]))
            for thread in late
        )


def _frames_in(folder: str, top: FrameType) -> list[FrameType]:
    return [frame for frame, _ in walk_stack(top) if frame.f_code.co_filename.startswith(folder)]
