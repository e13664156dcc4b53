"""Records when this machine has slept, so that the time counts against no timeout."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ..process.disk import write_atomically

GAP = 8
"""Seconds without a look, though one is due every second."""
MAX_SLEEPS = 200


class SleepLog:
    def __init__(self, file: Path, clock: Callable[[], float]) -> None:
        self._file, self._clock = file, clock
        self._sleeps: list[tuple[float, float]] = []
        self._looked: float | None = None
        with suppress(FileNotFoundError, ValueError):
            self._sleeps = [(began, ended) for began, ended in json.loads(file.read_bytes())]

    def since(self, moment: float) -> float:
        """The seconds slept."""
        if self._looked is not None:
            # On waking, whoever asks may be ahead of the next look.
            self.look()
        return sum(ended - max(began, moment) for began, ended in self._sleeps if ended > moment)

    def look(self) -> None:
        """Call it every second. The time before the first call is no sleep: programs go on without an engine."""
        now = self._clock()
        looked, self._looked = self._looked, now
        if looked is not None and now - looked > GAP:
            self._sleeps = [*self._sleeps, (looked, now)][-MAX_SLEEPS:]
            with suppress(OSError):
                write_atomically(self._file, json.dumps(self._sleeps))
