"""Counts the tokens of one turn of Claude Code."""

from typing import Any

USAGE_REQUEST = {
    "type": "control_request",
    "request_id": "usage",
    "request": {"subtype": "get_usage", "skip_behaviors": True},
}
"""Sent ahead of the prompt: the only totals that include subagents run on over a resumed session's earlier turns."""

_IN_TOTALS = ("inputTokens", "cacheCreationInputTokens", "outputTokens")
_IN_REPLIES = ("input_tokens", "cache_creation_input_tokens", "output_tokens")


class Meter:
    def __init__(self) -> None:
        self._before: int | None = None
        self._after = 0
        self._replies: dict[str, int] = {}

    def take(self, event: Any) -> None:
        match event:
            case {"type": "control_response", "response": {"response": {"session": {"model_usage": models}}}}:
                self._before = _total(models)
            case {"type": "result", "modelUsage": models}:
                self._after = _total(models)
            case {"type": "assistant", "message": {"id": str(reply), "usage": usage}}:
                # Each block of a reply repeats its usage.
                self._replies[reply] = sum(usage.get(name) or 0 for name in _IN_REPLIES)
            case _:
                pass

    def tokens(self, *, resumed: bool) -> int:
        # The replies lack most output tokens, but they are all that an interrupted turn leaves.
        at_least = sum(self._replies.values())
        before = self._before if resumed else 0
        return at_least if before is None else max(at_least, self._after - before)


def _total(models: dict[str, dict[str, int]]) -> int:
    return sum(usage.get(name, 0) for usage in models.values() for name in _IN_TOTALS)
