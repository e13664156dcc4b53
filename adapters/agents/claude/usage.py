"""Counts the tokens and the cost of one headless turn of Claude Code, and learns its window."""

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
_Totals = dict[str, dict[str, float]]
"""By model."""


class Meter:
    def __init__(self) -> None:
        self._before: _Totals | None = None
        self._after: _Totals = {}
        self.window: int | None = None

    def take(self, event: Any) -> None:
        match event:
            case {"type": "control_response", "response": {"response": {"session": {"model_usage": models}}}}:
                self._before = models
            case {"type": "control_response", "response": {"response": {"maxTokens": int(window)}}}:
                self.window = window
            case {"type": "result", "modelUsage": models}:
                self._after = models
            case _:
                pass

    def tokens(self, at_least: int, *, resumed: bool) -> int:
        return max(at_least, int(self._spent(_IN_TOTALS, resumed)))

    def cost(self, *, resumed: bool) -> float:
        return max(0, self._spent(("costUSD",), resumed))

    def _spent(self, names: tuple[str, ...], resumed: bool) -> float:
        before = self._before if resumed else _Totals()
        return 0 if before is None else _total(self._after, names) - _total(before, names)


def _total(models: _Totals, names: tuple[str, ...]) -> float:
    return sum(usage.get(name, 0) for usage in models.values() for name in names)
