"""Runs Claude Code in a pane, and copies what its hooks do not tell to the spool. A script, without site packages.

That is this turn's part of the session's logs, the status that `claude agents` lists, and standard error. The copy has
its secrets masked, and stays as it is when later turns add to the log.
"""

import fcntl
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING or __package__:
    from ..failures import last_lines
else:
    sys.path.append(str(Path(__file__).parents[1]))
    from failures import last_lines

TELLING = ("command", "file_path", "notebook_path", "url", "pattern", "query", "skill", "description")
"""The arguments that say most about a tool's call, best first."""

_NAP = 0.1
_SETTLES_AFTER = 2.0
"""The log is written with a delay. After this many seconds of one status, it is taken to have caught up."""
_KEPT = ("type", "subtype", "sessionId", "isSidechain", "promptId", "toolUseId")
_OF_ERRORS = (
    "isApiErrorMessage",
    "error",
    "apiError",
    "apiErrorCode",
    "apiErrorType",
    "apiErrorStatus",
    "apiErrorParams",
)

Json = dict[str, Any]


def failures_in(blocks: list[Json]) -> list[str]:
    """What the tools that have failed said last."""
    said = (block.get("content") for block in blocks if block.get("is_error"))
    return [last_lines(text) for text in said if isinstance(text, str)]


def _gist(entry: Json) -> Json | None:
    """Without what is bulky. Nothing is shortened, since half a secret would not be masked."""
    gist = {name: entry[name] for name in (*_KEPT, *_OF_ERRORS) if name in entry}
    message: Json = entry.get("message") or {}
    content = message.get("content", "")
    blocks: list[Json] = [{"type": "text", "text": content}] if isinstance(content, str) else content
    texts = [block for block in blocks if block["type"] == "text"]
    if entry["type"] == "assistant":
        calls = [
            {**block, "input": {name: block["input"][name] for name in TELLING if name in block["input"]}}
            for block in blocks
            if block["type"] == "tool_use"
        ]
        return {**gist, "message": {**message, "content": texts + calls}}
    if entry["type"] == "user":
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        interrupted = any(block["text"].startswith("[Request interrupted by user") for block in texts)
        return {**gist, "results": results, "interrupted": interrupted, "failures": failures_in(blocks)}
    return gist if entry["type"] in ("system", "call-started") else None


class _Relay:
    def __init__(self, whereabouts: Path) -> None:
        self._whereabouts = whereabouts
        self._began = time.time()
        self._offsets: dict[Path, int] = {}
        self._seen: set[str] = set()
        self._status: Json = {}
        self._settles_at = float("inf")

    def news(self) -> Iterator[Json]:
        try:
            name, pid = json.loads(self._whereabouts.read_bytes())
        except ValueError:
            return
        log = Path(name)
        # Read before the logs and told after them, so that it is never ahead of them.
        status = self._change(log.parents[2] / "sessions" / f"{pid}.json")
        for each in (*log.with_suffix("").glob("subagents/**/agent-*.jsonl"), log):
            yield from self._entries(each)
        if status:
            yield status

    def _change(self, path: Path) -> Json | None:
        with suppress(OSError, ValueError, KeyError):
            listed = json.loads(path.read_bytes())
            status = {"status": listed["status"], "time": listed["statusUpdatedAt"] / 1000}
            if status != self._status:
                self._status, self._settles_at = status, time.monotonic() + _SETTLES_AFTER
                return {**status, "settled": False}
            if time.monotonic() > self._settles_at:
                self._settles_at = float("inf")
                return {**status, "settled": True}
        return None

    def _entries(self, log: Path) -> Iterator[Json]:
        with suppress(OSError):
            size, offset = log.stat().st_size, self._offsets.get(log, 0)
            if size == offset:
                return
            with log.open("rb") as file:
                # A log that has shrunk was rewritten.
                self._offsets[log] = file.seek(offset if offset < size else 0)
                for line in file:
                    if not line.endswith(b"\n"):
                        return
                    self._offsets[log] += len(line)
                    if entry := self._fresh(line):
                        yield entry

    def _fresh(self, line: bytes) -> Json | None:
        # An entry in a shape that we do not know must not end the turn.
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            entry = json.loads(line)
            # By its time, since a fork's log begins with a copy of the original's.
            written = datetime.fromisoformat(entry["timestamp"]).timestamp()
            name = entry.get("uuid") or entry["toolUseId"]
            if written >= self._began and name not in self._seen and (gist := _gist(entry)):
                self._seen.add(name)
                return {**gist, "time": written}
        return None


def main() -> int:
    whereabouts, *argv = sys.argv[1:]
    relay, stopping = _Relay(Path(whereabouts)), list[int]()
    # Claude Code is in our group, and gets these too.
    signal.signal(signal.SIGTERM, lambda number, frame: stopping.append(number))
    for number in (signal.SIGINT, signal.SIGQUIT):
        signal.signal(number, lambda number, frame: None)
    complaints, its_stderr = os.pipe()
    os.set_blocking(complaints, False)
    with Path(os.environ["LANEHERD_SPOOL"]).open("wb") as spool:

        def tell(event: Json) -> None:
            fcntl.flock(spool, fcntl.LOCK_EX)
            spool.write(b"\n" + json.dumps(event).encode() + b"\n")
            spool.flush()
            fcntl.flock(spool, fcntl.LOCK_UN)

        try:
            claude = subprocess.Popen(argv, stderr=its_stderr)
        except OSError as error:
            tell({"stderr": f"laneherd: cannot run {argv[0]}: {error.strerror}"})
            return 127
        while True:
            code = claude.poll()
            with suppress(OSError):
                tell({"stderr": (said := os.read(complaints, 2**20)).decode(errors="replace")})
                os.write(2, said)
            for event in relay.news():
                # On its way out Claude Code interrupts its turn, which would look like a person's doing.
                if not (stopping and ("status" in event or event.get("interrupted"))):
                    tell(event)
            if code is not None:
                return code if code >= 0 else 128 - code
            time.sleep(_NAP)


if __name__ == "__main__":
    sys.exit(main())
