"""Counts the tokens of one headless turn of Claude Code, and learns its window."""

from typing import Any

USAGE_REQUEST = {
    "type": "control_request",
    "request_id": "usage",
    "request": {"subtype": "get_usage", "skip_behaviors": True},
}
"""Sent ahead of the prompt: the only totals that include subagents run on over a resumed session's earlier turns."""

WINDOW_REQUEST = {
    "type": "control_request",
    "request_id": "window",
    "request": {"subtype": "get_context_usage", "detail": "summary"},
}
"""Unasked, it names the window only when the turn is over."""

_IN_TOTALS = ("inputTokens", "cacheCreationInputTokens", "outputTokens")


class Meter:
    def __init__(self) -> None:
        self._before: int | None = None
        self._after = 0
        self.window: int | None = None

    def take(self, event: Any) -> None:
        match event:
            case {"type": "control_response", "response": {"response": {"session": {"model_usage": models}}}}:
                self._before = _total(models)
            case {"type": "control_response", "response": {"response": {"maxTokens": int(window)}}}:
                self.window = window
            case {"type": "result", "modelUsage": models}:
                self._after = _total(models)
            case _:
                pass

    def tokens(self, at_least: int, *, resumed: bool) -> int:
        before = self._before if resumed else 0
        return at_least if before is None else max(at_least, self._after - before)


def _total(models: dict[str, dict[str, int]]) -> int:
    return sum(usage.get(name, 0) for usage in models.values() for name in _IN_TOTALS)
