"""A mark on every process that descends from an engine, or from an agent's session that a person has opened.

It is a soft limit on the size of files, exabytes high, whose digits name the engine's home. Unlike a variable or a
parent, a limit stays through `env -i`, `setsid` and the end of every ancestor, on Linux and on macOS.
"""

import resource
from zlib import crc32

from ..system.home import Home

_LOWEST = 2**62
_BLOCK = 1024
"""Shells count this limit in blocks, and one may read it and set it again."""


def mark_descendants(home: Home) -> None:
    """A limit that the user has set stays as it is, and then there is no mark."""
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    if hard == resource.RLIM_INFINITY and (soft == hard or own_mark()):
        resource.setrlimit(resource.RLIMIT_FSIZE, (mark_of(home), hard))


def mark_of(home: Home) -> int:
    return _LOWEST + _BLOCK * crc32(bytes(home.path))


def own_mark() -> int | None:
    soft, _ = resource.getrlimit(resource.RLIMIT_FSIZE)
    return soft if _LOWEST <= soft < _LOWEST + _BLOCK * 2**32 else None


def without_mark(argv: list[str]) -> list[str]:
    """For a program that will also serve the owner."""
    return ["/bin/sh", "-c", 'ulimit -S -f unlimited; exec "$@"', "sh", *argv] if own_mark() else argv
