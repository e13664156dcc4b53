"""What the app server's notifications say about a turn."""

import time
from typing import Any

from ....core.agents.context_fill import Fill
from ....core.agents.provider import UsageWindow
from ..reports import Ending, TurnProgress
from ..troubles import RETRY_PATIENCE
from .dialogs import paths_of, script_of
from .errors import ending_of

_USUAL_LIMIT = "codex"


class CodexTurn:
    def __init__(self, thread: str, model: str, progress: TurnProgress) -> None:
        self.thread = thread
        self.progress = progress
        self.turns: dict[str, str] = {}
        """The turn that is under way in each thread, those of subagents too."""
        self.items: dict[str, Any] = {}
        """Tool calls that have not ended."""
        self.given_up: Ending | None = None
        """Set when Codex has retried for too long. Without a network it would go on for ever."""
        self._model = model
        self._rerouted: str | None = None
        self._message = ""
        self._totals: dict[str, int] = {}
        self._windows: dict[tuple[str, str], UsageWindow] = {}
        self._failing_since: dict[str, float] = {}

    def take(self, method: str, facts: Any) -> str | None:
        """Returns what it adds to the story."""
        thread = facts.get("threadId")
        match method:
            case "turn/started":
                self.turns[thread] = facts["turn"]["id"]
            case "turn/completed":
                self.turns.pop(thread, None)
                self._failing_since.pop(thread, None)
            case "item/started":
                self.items[facts["item"]["id"]] = facts["item"]
            case "item/completed":
                self.items.pop(facts["item"]["id"], None)
                self._failing_since.pop(thread, None)
            case "error" if facts["willRetry"]:
                if time.monotonic() - self._failing_since.setdefault(thread, time.monotonic()) >= RETRY_PATIENCE:
                    self.given_up = self.given_up or ending_of(facts["error"], self._reset())
            case "thread/tokenUsage/updated":
                self._count(thread, facts["turnId"], facts["tokenUsage"])
            case "account/rateLimits/updated":
                self._take_limits(facts["rateLimits"])
            case _:
                pass
        return self._follow(method, facts) if thread == self.thread else None

    def _follow(self, method: str, facts: Any) -> str | None:
        match method, facts:
            case "turn/started", _:
                self.progress.ending, self._message, self._rerouted = None, "", None
            case "turn/completed", {"turn": turn}:
                self.progress.ending, self.given_up = self._ending(turn), None
            case "model/rerouted", {"toModel": str(model)}:
                self._rerouted = model
            case "thread/settings/updated", {"threadSettings": {"model": str(model)}}:
                self._model = model
            case "item/completed", {"item": {"type": "userMessage"}}:
                self.progress.heard, self.progress.session = True, self.thread
            case "item/completed", {"item": {"type": "agentMessage", "text": str(text)}}:
                self._message = text
                return text
            case "item/started", {"item": item}:
                return _tool_use(item)
            case _:
                pass
        return None

    def _count(self, thread: str, turn: str, usage: Any) -> None:
        # Totals run on over earlier turns, and the latest figures are repeated on resuming and after a failure.
        total = _spent(usage["total"])
        spent = total - self._totals.get(thread, total - _spent(usage["last"]))
        self._totals[thread] = total
        answered = spent > 0 and self.turns.get(thread) == turn
        if answered:
            self.progress.tokens += spent
        if thread == self.thread:
            self.progress.fill = Fill(usage["last"]["totalTokens"], usage.get("modelContextWindow"))
            if answered:
                self.progress.model = self._rerouted or self._model

    def _take_limits(self, limits: Any) -> None:
        """An update names only what it knows. Another limit than the usual one may be another model's."""
        limit = limits.get("limitId") or _USUAL_LIMIT
        for name in ("primary", "secondary"):
            if window := limits.get(name):
                self._windows[limit, name] = UsageWindow(min(window["usedPercent"] / 100, 1), window.get("resetsAt"))
        self.progress.windows = tuple(each for (limit, _), each in self._windows.items() if limit == _USUAL_LIMIT)

    def _reset(self) -> float | None:
        return max((each.reset for each in self._windows.values() if each.used == 1 and each.reset), default=None)

    def _ending(self, turn: Any) -> Ending:
        match turn:
            case {"status": "completed"} if not self.progress.heard:
                return Ending("failed", "Codex did not take the prompt; one of its hooks may have blocked it")
            case {"status": "completed"}:
                return Ending("finished", self._message)
            case {"status": "interrupted"}:
                return self.given_up or Ending("interrupted")
            case {"error": {"message": str()}}:
                return ending_of(turn["error"], self._reset())
            case _:
                return Ending("failed", "Codex failed, and gave no reason")


def failure_in(message: Any) -> str:
    """What a command that has failed has said."""
    match message:
        case {"method": "item/completed", "params": {"item": {"status": "failed", "aggregatedOutput": str(said)}}}:
            return said
        case _:
            return ""


def _spent(counts: dict[str, int]) -> int:
    return counts["inputTokens"] - counts["cachedInputTokens"] + counts["outputTokens"]


def _tool_use(item: Any) -> str | None:
    match item["type"]:
        case "commandExecution":
            return f"→ Bash: {script_of(item['command'])}"
        case "fileChange":
            return f"→ Edit: {', '.join(paths_of(item))}"
        case "mcpToolCall":
            return f"→ {item['server']}: {item['tool']}"
        case "collabAgentToolCall":
            return f"→ Agent: {item['tool']}"
        case "webSearch":
            return f"→ WebSearch: {item.get('query', '')}"
        case _:
            return None
