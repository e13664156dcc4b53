"""The processes that this one descends from."""

import os
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil


class Ancestor(NamedTuple):
    pid: int
    env: dict[str, str]
    """As it was started. Empty for another user's."""
    supervises: Path | None = None
    """If it is a supervisor, its child's directory."""


@cache
def ancestry() -> list[Ancestor]:
    """This process first. Its session's leader counts too, since that remains when a parent has ended."""
    found: dict[int, Ancestor] = {}
    for start in (os.getpid(), os.getsid(0)):
        with suppress(psutil.Error):
            process = psutil.Process(start) if start else None
            while process and process.pid not in found:
                found[process.pid] = _read(process)
                process = process.parent()
    return list(found.values())


def _read(process: psutil.Process) -> Ancestor:
    try:
        is_supervisor = any(fnmatch(word, "*/adapters/*supervisor.py") for word in process.cmdline()[:5])
        return Ancestor(process.pid, process.environ(), Path(process.cwd()) if is_supervisor else None)
    except (psutil.Error, OSError):
        return Ancestor(process.pid, {})
