"""The logs that Claude Code keeps of its sessions."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from ..protocol import Vitals
from .answers import Answers
from .events import events

_BLOCK_BYTES = 2**16
_FURTHEST_BYTES = 2**25
_SMALL_WINDOW, _LARGE_WINDOW = 200_000, 1_000_000
_HAS_SMALL_WINDOW = re.compile(r"claude-(3|[a-z]+-4(?!-[7-9]\b))")


def log_of(session: str, env: Mapping[str, str]) -> Path | None:
    if not re.fullmatch(r"[\w-]+", session):
        return None
    config = Path(env.get("CLAUDE_CONFIG_DIR") or Path(env.get("HOME") or Path.home()) / ".claude")
    return max(config.glob(f"projects/*/{session}.jsonl"), key=lambda log: log.stat().st_mtime, default=None)


def own_session(env: Mapping[str, str]) -> tuple[str, Vitals] | None:
    if not (session := env.get("CLAUDE_CODE_SESSION_ID")):
        return None
    with suppress(OSError):
        if log := log_of(session, env):
            return session, _latest_vitals(session, log)
    return session, Vitals(session, heard=True)


def _latest_vitals(session: str, log: Path) -> Vitals:
    size = log.stat().st_size
    for entry in events(line for line in _backwards(log, size) if b'"assistant"' in line):
        if entry.get("type") == "assistant":
            answers = Answers()
            answers.take(entry["message"], main=not entry.get("isSidechain"))
            if answers.model and (fill := answers.fill(None)):
                window = _window(entry.get("requestedModel") or answers.model, fill.tokens)
                return Vitals(session, True, answers.fill(window), answers.model, size)
    return Vitals(session, heard=True, pulse=size)


def _window(model: str, tokens: int) -> int:
    """The log does not name it. Models up to 4.6 have the small one, unless they were asked for with `[1m]`."""
    small = _HAS_SMALL_WINDOW.search(model) and "[1m]" not in model.lower() and tokens <= _SMALL_WINDOW
    return _SMALL_WINDOW if small else _LARGE_WINDOW


def _backwards(log: Path, size: int) -> Iterator[bytes]:
    end, rest, step = size, b"", _BLOCK_BYTES
    with log.open("rb") as file:
        while end and size - end < _FURTHEST_BYTES:
            start = file.seek(max(0, end - step))
            rest, *lines = (file.read(end - start) + rest).split(b"\n")
            yield from reversed(lines)
            end, step = start, step * 2
    yield rest
