"""What the model's answers add up to. They look the same in Claude Code's output and in its log."""

from collections import deque
from collections.abc import Mapping
from typing import Any

from ....core.agents.context_fill import Fill
from ....core.text import one_line
from ..protocol import LATEST_FAILURES
from .relay import TELLING

_CHARGED = ("input_tokens", "cache_creation_input_tokens", "output_tokens")
_HELD = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_OWN_NOTICE = "<synthetic>"
"""The model's name on what Claude Code says itself, such as an error."""


class Answers:
    def __init__(self) -> None:
        self.story: list[str] = []
        self.model: str | None = None
        self.failures = deque[str](maxlen=LATEST_FAILURES)
        self._held: int | None = None
        self._charges: dict[str, int] = {}

    @property
    def tokens(self) -> int:
        return sum(self._charges.values())

    def fill(self, window: int | None) -> Fill | None:
        return None if self._held is None else Fill(self._held, window)

    def take(self, message: Mapping[str, Any], *, main: bool) -> None:
        usage: dict[str, Any] = message.get("usage") or {}
        # Each block of an answer comes by itself, and repeats the usage.
        self._charges[message.get("id", "")] = sum(usage.get(name) or 0 for name in _CHARGED)
        if main and usage and message.get("model") != _OWN_NOTICE:
            self.model, self._held = message.get("model"), sum(usage.get(name) or 0 for name in _HELD)
        for block in message.get("content", ()):
            if block["type"] == "text" and main:
                self.story.append(block["text"])
            elif block["type"] == "tool_use":
                about = next((f": {block['input'][name]}" for name in TELLING if name in block["input"]), "")
                self.story.append(("" if main else "  ") + one_line(f"→ {block['name']}{about}", 200))
