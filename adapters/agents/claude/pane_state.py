"""The state of Claude Code's turn in a pane, built from its hooks' events."""

from dataclasses import dataclass
from typing import Any

from ..protocol import Broke, Finished, Halted, Limited
from .answers import Answers
from .api_errors import ApiError
from .dialogs import ToolRequest
from .usage import StatusLine

Ending = Finished | Broke | Limited | Halted

_AT_WORK = ("busy", "waiting")
_STUCK_SECONDS = 10


@dataclass(frozen=True)
class _Call:
    agent: str | None
    tool: str
    checksum: int


@dataclass(frozen=True)
class Asking:
    wish: ToolRequest
    time: float
    call: str | None


class Spooled:
    """Hooks arrive at once, the log and the status a little later. So what has to be in order carries its time."""

    def __init__(self) -> None:
        self.answers = Answers()
        self.status_line = StatusLine()
        self.session: str | None = None
        self.window: int | None = None
        self.pulse = 0
        self.stderr = ""
        self.started = False
        self.requests: dict[str, Asking] = {}
        self.closed: list[str] = []
        self._waiting_since: float | None = None
        self._active_at = 0.0
        self._prompts: set[str] = set()
        self._logged_prompts: set[str] = set()
        self._calls: dict[str, _Call] = {}
        self._prompted_at = self._stopped_at = self._stop_logged_at = self._busy_at = self._rested_at = 0.0
        self._status = ""
        self._settled = self._subagents = self._is_prompt_lost = False
        self._said: Ending | None = None

    @property
    def acknowledged(self) -> bool:
        return bool(self._prompts)

    @property
    def heard(self) -> bool:
        return not (self._is_prompt_lost or self._prompts.isdisjoint(self._logged_prompts))

    def ending(self, *, running: bool) -> Ending | None:
        """How the latest exchange has ended, without its session and tokens."""
        # A person's /exit makes it busy once more, which takes nothing from what it had finished.
        since = max(self._prompted_at, self._stopped_at, self._busy_at if running else 0)
        if running and not (self._settled or self._waiting_since) and self.status_line.lags:
            return None
        if isinstance(self._said, Broke | Limited):
            # It recovers from some errors by itself, and follows a usage limit with a dialog.
            return self._said if not running or max(self._rested_at, self._waiting_since or 0) >= since else None
        # The Stop hook is not enough: one of the user's may send it back to work, or a message may be queued.
        if not self.acknowledged or self._subagents or self._rested_at < since:
            return None
        if isinstance(self._said, Finished) and self._stop_logged_at < self._stopped_at and not self._settled:
            return None
        # Escape before the first answer leaves no trace but the status.
        return self._said or (Halted() if self._settled else None)

    def stuck_since(self, now: float) -> float | None:
        """Since when it has shown a dialog that no hook stands for."""
        # Around each permission the status and the hook disagree for a moment.
        return self._waiting_since if not self.requests and now > self._active_at + _STUCK_SECONDS else None

    def take(self, event: dict[str, Any]) -> None:
        self._active_at = max(self._active_at, event.get("time", 0))
        self.pulse += "hook" in event or "type" in event
        match event:
            case {"hook": str(name)}:
                self._take_hook(name, event)
            case {"type": _}:
                self._take_entry(event)
            case {"status": str(status), "time": time, "settled": bool(settled)}:
                self._take_status(status, time, settled)
            case {"metered": _}:
                self.status_line.take(event)
            case {"closed": str(request)}:
                self.requests.pop(request, None)
            case {"stderr": str(text)}:
                self.stderr += text
            case _:
                pass

    def _take_hook(self, name: str, event: dict[str, Any]) -> None:
        self.started = True
        agent = event.get("agent_id")
        if not agent:
            self.window = event.get("context_window", {}).get("context_window_size") or self.window
        if name == "UserPromptSubmit" and not agent:
            self._prompts.add(event.get("prompt_id", ""))
            self._prompted_at, self._said, self._settled = event["time"], None, False
        elif name == "Stop" and not agent:
            self._stopped_at, self._said = event["time"], Finished(event.get("last_assistant_message") or "")
            self.status_line.note_answer(event["time"])
            self._subagents = bool({"subagent", "workflow"}.intersection(event["background"]))
        elif name == "PreToolUse":
            self._calls[event["tool_use_id"]] = _Call(agent, event["tool_name"], event["checksum"])
        elif name == "PermissionRequest":
            call = self._claim(_Call(agent, event["tool_name"], event["checksum"]))
            self.requests[event["request"]] = Asking(ToolRequest.model_validate(event), event["time"], call)

    def _claim(self, wanted: _Call) -> str | None:
        found = next((name for name, call in self._calls.items() if call == wanted), None)
        if found:
            del self._calls[found]
        return found

    def _take_entry(self, entry: dict[str, Any]) -> None:
        main = not entry.get("isSidechain")
        current = main and entry["time"] >= self._prompted_at
        if main and entry["type"] in ("user", "assistant"):
            self.session = entry.get("sessionId")
        match entry:
            case {"type": "assistant", "message": message}:
                self.answers.take(message, main=main)
                if not entry.get("isApiErrorMessage"):
                    self.status_line.note_answer(entry["time"])
                if current and entry["time"] > self._stopped_at:
                    error = ApiError.model_validate(entry) if entry.get("isApiErrorMessage") else None
                    self._said = error and _failure(error)
                    self._is_prompt_lost = bool(error and error.has_lost_the_prompt)
            case {"type": "user", "results": results, "interrupted": interrupted}:
                self._logged_prompts.add(entry.get("promptId", ""))
                self._gone_ahead(results)
                self.answers.failures += entry.get("failures", ())
                if current and interrupted and entry["time"] > self._stopped_at:
                    self._said, self._subagents = Halted(), False
            case {"type": "call-started", "toolUseId": str(call)}:
                self._gone_ahead([call])
            case {"subtype": "stop_hook_summary"} if main:
                self._stop_logged_at = entry["time"]
            case {"subtype": "turn_duration"} if main and not self._status:
                self._rested_at = entry["time"]
            case _:
                pass

    def _take_status(self, status: str, time: float, settled: bool) -> None:
        if self._status == "waiting" != status:
            self._close([name for name, asking in self.requests.items() if asking.time < time])
        self._status = status
        self._waiting_since = time if status == "waiting" else None
        if status == "busy":
            self._busy_at, self._settled = time, False
        elif status not in _AT_WORK and time >= self._prompted_at:
            self._rested_at, self._settled = time, settled

    def _gone_ahead(self, calls: list[str]) -> None:
        """A person's yes does not end the hook that waits for ours."""
        self._close([name for name, asking in self.requests.items() if asking.call in calls])
        for call in calls:
            self._calls.pop(call, None)

    def _close(self, requests: list[str]) -> None:
        self.closed += requests
        for request in requests:
            del self.requests[request]


def _failure(error: ApiError) -> Broke | Limited:
    if error.is_a_limit:
        return Limited(error.reset)
    return Broke(f"Claude Code failed: {error.text}", trouble=error.trouble)
