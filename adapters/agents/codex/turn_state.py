"""What the app server's notifications say about a turn."""

from http import HTTPStatus
from typing import Any

from ....core.agents.context_fill import Fill
from ..reports import Ending, TurnProgress
from .dialogs import paths_of, script_of

_USED_UP = 100


class CodexTurn:
    def __init__(self, thread: str, model: str, progress: TurnProgress) -> None:
        self.thread = thread
        self.progress = progress
        self.turns: dict[str, str] = {}
        """The turn that is under way in each thread, those of subagents too."""
        self.items: dict[str, Any] = {}
        """Tool calls that have not ended."""
        self._model = model
        self._rerouted: str | None = None
        self._message = ""
        self._totals: dict[str, int] = {}
        self._resets: dict[str | None, float | None] = {}

    def take(self, method: str, facts: Any) -> str | None:
        """Returns what it adds to the story."""
        thread = facts.get("threadId")
        match method:
            case "turn/started":
                self.turns[thread] = facts["turn"]["id"]
            case "turn/completed":
                self.turns.pop(thread, None)
            case "item/started":
                self.items[facts["item"]["id"]] = facts["item"]
            case "item/completed":
                self.items.pop(facts["item"]["id"], None)
            case "thread/tokenUsage/updated":
                self._count(thread, facts["turnId"], facts["tokenUsage"])
            case "account/rateLimits/updated":
                self._resets[facts["rateLimits"].get("limitId")] = _reset(facts["rateLimits"])
            case _:
                pass
        return self._follow(method, facts) if thread == self.thread else None

    def _follow(self, method: str, facts: Any) -> str | None:
        match method, facts:
            case "turn/started", _:
                self.progress.ending, self._message, self._rerouted = None, "", None
            case "turn/completed", {"turn": turn}:
                self.progress.ending = self._ending(turn)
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

    def _ending(self, turn: Any) -> Ending:
        match turn:
            case {"status": "completed"} if not self.progress.heard:
                return Ending("failed", "Codex did not take the prompt; one of its hooks may have blocked it")
            case {"status": "completed"}:
                return Ending("finished", self._message)
            case {"status": "interrupted"}:
                return Ending("interrupted")
            case {"error": {"codexErrorInfo": cause}} if _is_limit(cause):
                return Ending("limited", reset=max(filter(None, self._resets.values()), default=None))
            case {"error": {"message": str(message)}}:
                return Ending("failed", f"Codex failed: {message}")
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


def _reset(limits: Any) -> float | None:
    windows = [window for name in ("primary", "secondary") if (window := limits.get(name))]
    return max(
        (each["resetsAt"] for each in windows if each["usedPercent"] >= _USED_UP and each["resetsAt"]), default=None
    )


def _is_limit(cause: Any) -> bool:
    match cause:
        case str():
            return cause.endswith("LimitExceeded")
        case {"responseTooManyFailedAttempts": {"httpStatusCode": HTTPStatus.TOO_MANY_REQUESTS}}:
            return True
        case _:
            return False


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
