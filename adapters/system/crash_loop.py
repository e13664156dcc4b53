"""The note that a watchdog leaves when it gives up. It stays until an engine has put it into the journal."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from ..process.disk import write_atomically
from .home import Home

KIND = "engine.gave_up"


class CrashLoop(NamedTuple):
    time: float
    text: str

    @classmethod
    def of(cls, home: Home) -> Self | None:
        with suppress(OSError, ValueError, TypeError):
            return cls(*json.loads(_file(home).read_bytes()))
        return None

    def write(self, home: Home) -> None:
        write_atomically(_file(home), json.dumps(self))

    def remove(self, home: Home) -> None:
        _file(home).unlink(missing_ok=True)


def _file(home: Home) -> Path:
    return home.path / "crash-loop.json"
