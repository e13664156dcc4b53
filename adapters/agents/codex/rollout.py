"""The log that Codex keeps of each session."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ....core.agents.context_fill import Fill
from ..protocol import Vitals

_TAIL_BYTES = 4 * 2**20


def own_session(env: Mapping[str, str]) -> tuple[str, Vitals] | None:
    session = env.get("CODEX_THREAD_ID", "")
    if not re.fullmatch(r"[0-9a-f-]+", session):
        return None
    home = Path(env.get("CODEX_HOME") or Path(env.get("HOME") or Path.home(), ".codex"))
    fill, model, size = None, None, 0
    if log := max(home.glob(f"sessions/*/*/*/rollout-*-{session}*.jsonl"), default=None):
        with suppress(OSError), log.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - _TAIL_BYTES))
            fill, model = _latest(file.read().splitlines())
    return session, Vitals(session, size > 0, fill, model, size)


def latest_instructions(log: Path, heading: str) -> str | None:
    """The last developer message that has this heading, from there on."""
    found, mark = None, heading.encode()
    with suppress(OSError, ValueError), log.open("rb") as file:
        for line in file:
            match json.loads(line) if mark in line else None:
                case {"type": "response_item", "payload": {"role": "developer", "content": blocks}}:
                    text = next((block["text"] for block in blocks if heading in block.get("text", "")), "")
                    found = heading + text.partition(heading)[2]
                case _:
                    pass
    return found


def _latest(lines: list[bytes]) -> tuple[Fill | None, str | None]:
    fill, model = None, None
    for line in reversed(lines):
        # The first line and the last may be halves.
        with suppress(ValueError):
            match json.loads(line):
                case {"payload": {"type": "token_count", "info": info}} if info and not fill:
                    fill = Fill(info["last_token_usage"]["total_tokens"], info.get("model_context_window"))
                case {"type": "token_usage_record" | "turn_context", "payload": {"model": str(name)}} if not model:
                    model = name
                case _:
                    pass
        if fill and model:
            break
    return fill, model
