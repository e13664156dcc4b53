"""What OpenCode's events say about a turn."""

import re
import time
from collections.abc import Mapping
from typing import Any

from ....core.agents.context_fill import Fill
from ....core.text import one_line
from ..reports import Ending, TurnProgress
from ..troubles import RETRY_PATIENCE
from .errors import OVERFLOW, ending_of, failure

_LONGEST_RETRY = 120
"""Seconds. A provider that asks for a longer wait has a usage limit, and the engine does the waiting."""
_THROTTLED = re.compile(r"rate.?limit|too many requests|usage (limit|exceeded)|quota", re.IGNORECASE)
"""While it retries, OpenCode passes on the provider's words and no status."""
_MAX_OVERFLOWS = 3
"""In a row, each followed by a compaction. It would go on for ever if the prompt alone is too long."""
_SUBJECTS = ("command", "filePath", "url", "pattern", "description")


class OpenCodeTurn:
    def __init__(self, session: str, windows: Mapping[str, int], progress: TurnProgress) -> None:
        self._progress = progress
        self.given_up: Ending | None = None
        """Set while OpenCode waits out a usage limit, or has retried for too long."""
        self._failing_since: dict[str, float] = {}
        self._overflows = 0
        self._was_retried = False
        self._session, self._windows = session, windows
        self._family = {session}
        self._busy = False
        self._tokens: dict[str, int] = {}
        self._costs: dict[str, float] = {}
        self._texts: dict[str, dict[str, str]] = {}
        self._told: set[str] = set()
        self._answer: Any = None
        self._fault: Ending | None = None
        self._earlier = Ending("interrupted")

    def concerns(self, about: Any) -> bool:
        """Whether an event is of our session or of a subagent's. A person can open others in the pane."""
        match about:
            case {"info": {"id": str(session), "parentID": str(parent)}} if parent in self._family:
                self._family.add(session)
            case _:
                pass
        return about.get("sessionID") in self._family

    def take(self, kind: str, about: Any) -> str | None:
        """Returns what it adds to the story."""
        main = about["sessionID"] == self._session
        match kind, about:
            case "message.updated", {"info": {"role": "assistant"}}:
                self._take_answer(about["info"], main)
            case "message.part.updated", {"part": part} if main:
                self._progress.heard = True
                return self._take_part(part)
            case "session.status", {"status": {"type": "retry"}}:
                self._take_retry(about["sessionID"], about["status"])
            case "session.status", {"status": {"type": "busy"}} if main and not self._busy:
                self._earlier = self._progress.ending or self._earlier
                self._busy, self._progress.ending, self._answer, self._fault = True, None, None, None
            case "session.status", {"status": {"type": "idle"}} if main and self._busy:
                self._busy, self._progress.ending, self.given_up = False, self._outcome(), None
            case "session.error", {"error": error} if main:
                self._fault = self._fault or ending_of(error, was_retried=self._was_retried)
                self._overflows += error["name"] == OVERFLOW
                if self._overflows >= _MAX_OVERFLOWS:
                    self.given_up, self._overflows = self._fault, 0
                if not self._busy:
                    self._progress.ending = self._progress.ending or self._fault
            case _:
                pass
        return None

    def _take_retry(self, session: str, status: Any) -> None:
        now, moment, said = time.time(), status["next"] / 1000, status.get("message", "")
        if status.get("attempt") == 1:
            self._failing_since[session] = now
        self._was_retried |= session == self._session
        if moment - now > _LONGEST_RETRY:
            self.given_up = Ending("limited", reset=moment)
        elif now - self._failing_since.setdefault(session, now) >= RETRY_PATIENCE:
            self.given_up = Ending("limited", reset=moment) if _THROTTLED.search(said) else failure(said, "outage")

    def _take_answer(self, info: Any, main: bool) -> None:
        used = info["tokens"]
        spent = used["input"] + used["cache"]["write"] + used["output"] + used["reasoning"]
        self._tokens[info["id"]], self._costs[info["id"]] = spent, info.get("cost", 0)
        self._progress.tokens, self._progress.cost = sum(self._tokens.values()), sum(self._costs.values())
        if not main:
            return
        if info["id"] not in self._texts and not info.get("summary"):
            # A full context is reported as an error, after which OpenCode compacts it and goes on.
            self._texts[info["id"]], self._fault, self._was_retried = {}, None, False
        if info.get("summary"):
            self._fault = ending_of(info["error"], was_retried=self._was_retried) if "error" in info else self._fault
            return
        self._answer = info
        if spent:
            self._overflows = 0
            model = self._progress.model = f"{info['providerID']}/{info['modelID']}"
            self._progress.fill = Fill(spent + used["cache"]["read"], self._windows.get(model) or None)

    def _take_part(self, part: Any) -> str | None:
        if (texts := self._texts.get(part["messageID"])) is None:
            return None
        match part:
            case {"type": "text", "text": str(line), "time": {"end": _}} if line:
                texts[part["id"]] = line
            case {"type": "tool", "tool": str(tool), "state": {"status": status, "input": given}} if (
                status != "pending"
            ):
                subject = next((str(given[name]) for name in _SUBJECTS if name in given), "")
                line = f"→ {tool}: {one_line(subject, 200)}".removesuffix(": ")
            case _:
                return None
        if part["id"] in self._told:
            return None
        self._told.add(part["id"])
        return line

    def _outcome(self) -> Ending:
        if ending := self.given_up or self._fault:
            return ending
        match self._answer:
            case {"finish": "tool-calls" | "unknown"}:
                return Ending("interrupted")
            case {"finish": "length" | "error" | "content-filter" as why}:
                return Ending("failed", f"OpenCode failed: the model's answer broke off ({why})")
            case {"finish": _, "id": str(message)}:
                return Ending("finished", "\n\n".join(self._texts[message].values()))
            case _:
                # No model has answered: the person has run a command of their own, or compacted the session.
                return self._earlier


def failure_in(about: Any) -> str:
    """What a tool that has failed has said."""
    match about:
        case {"part": {"state": {"status": "error", "error": str(said)}}}:
            return said
        case {"part": {"state": {"status": "completed", "metadata": {"exit": int(code)}, "output": str(said)}}} if code:
            return said
        case _:
            return ""
