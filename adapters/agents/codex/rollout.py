"""The log that Codex keeps of each session."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from ....core.agents.context_fill import Fill
from ..json_lines import backwards, events
from ..launches import settings_directory
from ..protocol import Vitals


def own_session(env: Mapping[str, str]) -> tuple[str, Vitals] | None:
    session = env.get("CODEX_THREAD_ID", "")
    if not re.fullmatch(r"[0-9a-f-]+", session):
        return None
    home = settings_directory(env, "CODEX_HOME", ".codex")
    fill, model, size = None, None, 0
    if log := max(home.glob(f"sessions/*/*/*/rollout-*-{session}*.jsonl"), default=None):
        with suppress(OSError):
            size = log.stat().st_size
            fill, model = _latest(backwards(log, size))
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


def _latest(last_first: Iterable[bytes]) -> tuple[Fill | None, str | None]:
    fill, model = None, None
    for entry in events(last_first):
        match entry:
            case {"payload": {"type": "token_count", "info": info}} if info and not fill:
                fill = Fill(info["last_token_usage"]["total_tokens"], info.get("model_context_window"))
            case {"type": "token_usage_record" | "turn_context", "payload": {"model": str(name)}} if not model:
                model = name
            case _:
                pass
        if fill and model:
            break
    return fill, model
