"""Reads lines of JSON, as agents print and log them."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

_BLOCK_BYTES = 2**16
_FURTHEST_BYTES = 2**25


def events(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    # Wrappers and version managers print too, and a log's last line may be half written.
    for line in lines:
        if line.startswith(b"{"):
            with suppress(ValueError):
                yield json.loads(line)


def backwards(log: Path, size: int) -> Iterator[bytes]:
    """The lines of its first `size` bytes, the last one first."""
    end, rest, step = size, b"", _BLOCK_BYTES
    with log.open("rb") as file:
        while end and size - end < _FURTHEST_BYTES:
            start = file.seek(max(0, end - step))
            rest, *lines = (file.read(end - start) + rest).split(b"\n")
            yield from reversed(lines)
            end, step = start, step * 2
    yield rest
