"""Counts the tokens and the cost of one turn of Claude Code, and learns its windows."""

import math
from typing import Any

from ....core.agents.provider import UsageWindow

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
    """Of a headless turn."""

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


class StatusLine:
    """Of a turn in a pane. It is drawn at the start and shortly after each answer, with the whole session's cost."""

    def __init__(self) -> None:
        self.windows: tuple[UsageWindow, ...] = ()
        self._first: tuple[float, float] | None = None
        """Its time and its cost."""
        self._drawn_at = self._total = self._since_first = self._answered_at = 0.0
        self._first_answer_at = math.inf

    @property
    def lags(self) -> bool:
        """One that has never been drawn may be switched off."""
        return 0 < self._drawn_at < self._answered_at

    def note_answer(self, time: float) -> None:
        self._first_answer_at, self._answered_at = min(self._first_answer_at, time), max(self._answered_at, time)

    def take(self, event: Any) -> None:
        self._drawn_at = event["metered"]
        match event:
            case {"cost": {"total_cost_usd": int(total) | float(total)}}:
                # After a person's /clear it counts from zero.
                self._since_first += max(0, total - self._total) if self._first else 0
                self._first, self._total = self._first or (self._drawn_at, total), total
            case _:
                pass
        windows = [_window(each) for each in (event["windows"] or dict[str, Any]()).values()]
        self.windows = tuple(filter(None, windows)) or self.windows

    def cost(self, *, resumed: bool) -> float:
        """0 if this turn's share cannot be told from that of the earlier ones."""
        time, first = self._first or (math.inf, 0)
        if not resumed:
            return first + self._since_first
        return self._since_first if time < self._first_answer_at else 0


def _window(figures: Any) -> UsageWindow | None:
    match figures:
        case {"used_percentage": int(percent) | float(percent)}:
            return UsageWindow(min(percent / 100, 1), figures.get("resets_at"))
        case _:
            return None


def _total(models: _Totals, names: tuple[str, ...]) -> float:
    return sum(usage.get(name, 0) for usage in models.values() for name in names)
