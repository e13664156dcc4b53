"""Claude Code in a pane. `hook.py` and `relay.py` report on it, and its prompt is an argument."""

import json
import re
import shlex
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...process.children import Child, ChildState, Exited, Launch
from ...process.disk import write_atomically
from ...terminals.seating import SCRIPT, seated
from ..launches import confined, forgotten
from ..protocol import Broke, Dialog, Finished, Halted, Turn, TurnState, Vitals, Working
from ..reader import TurnReader
from . import hook, relay
from .headless import ClaudeAgent
from .launch import launch
from .logs import log_of
from .pane_state import Spooled
from .settings import settings

_HOOKS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "Stop")
# A permission may wait for days. This is nearly the longest that a JavaScript timer can count.
_HOOK_SECONDS = 2_000_000
_ARGUMENT_BYTES = 100_000
_NOT_STARTED = Dialog(
    "start", "screen", "Claude Code has not taken its prompt. Its pane probably asks about trust or a login."
)


class ClaudeInPane(TurnReader):
    name = ClaudeAgent.name
    patience: float | None = ClaudeAgent.patience

    def __init__(self, child: Child) -> None:
        super().__init__(child)
        self._spooled = Spooled()
        self._verdicts = child.directory / hook.VERDICTS

    def vitals(self) -> Vitals:
        spooled, answers = self._spooled, self._spooled.answers
        fill, failures, windows = answers.fill(spooled.window), tuple(answers.failures), spooled.status_line.windows
        return Vitals(self._session(), spooled.acknowledged, fill, answers.model, spooled.pulse, failures, windows)

    def story(self) -> list[str]:
        return list(self._spooled.answers.story)

    def _launch(self, turn: Turn) -> Launch:
        assert turn.seat, "a turn in a pane needs a seat"
        prompt, prompt_file = self._argument(turn.prompt)
        command = f"exec {shlex.join([*SCRIPT, hook.__file__, str(self._child.directory)])}"
        hooks = {name: {"type": "command", "command": command, "timeout": _HOOK_SECONDS} for name in _HOOKS}
        program = launch(turn, self._child, settings(turn, hooks, prompt_file, status_line=command), ["--", prompt])
        (whereabouts := self._child.directory / hook.WHEREABOUTS).touch()
        self._verdicts.mkdir(exist_ok=True)
        program = replace(program, argv=[*SCRIPT, relay.__file__, str(whereabouts), *program.argv])
        return seated(confined(program, turn, self._child, whereabouts), turn.seat, self._child)

    def _is_logged(self, turn: Turn) -> bool:
        return bool(turn.session and log_of(turn.session, turn.env))

    def _take(self, event: dict[str, Any]) -> None:
        self._spooled.take(event)

    def _while_running(self) -> TurnState:
        if dialogs := self._dialogs():
            return Working(dialogs)
        return self._ending(running=True) or Working(self._unknown_dialogs())

    def _afterwards(self, state: ChildState) -> TurnState:
        if ending := self._ending(running=False):
            return ending
        start, spooled = self._start, self._spooled
        if start.session and not start.logged and not spooled.started and isinstance(state, Exited) and state.code == 1:
            return Broke(forgotten(self.name, start.session))
        session, tokens = self._session(), spooled.answers.tokens
        return self._cut_short(
            state, session, tokens, spooled.heard, started=spooled.acknowledged, said=spooled.stderr, cost=self._cost()
        )

    def _cost(self) -> float:
        return self._spooled.status_line.cost(resumed=bool(self._start.session))

    def _ending(self, *, running: bool) -> TurnState | None:
        if (ending := self._spooled.ending(running=running)) is None:
            return None
        ending = replace(ending, session=self._session(), tokens=self._spooled.answers.tokens, cost=self._cost())
        return ending if isinstance(ending, Finished | Halted) else replace(ending, heard=self._spooled.heard)

    def _argument(self, prompt: str) -> tuple[str, Path | None]:
        if len(prompt.encode()) <= _ARGUMENT_BYTES and "\0" not in prompt:
            return _as_prose(prompt), None
        file = self._child.keep("prompt", prompt.encode())
        return f"My message did not fit here. Read all of it, in parts if need be, and act on it: {file}", file

    def _session(self) -> str | None:
        return self._spooled.session or self._start.continued

    def _dialogs(self) -> tuple[Dialog, ...]:
        """Pass on the verdicts that are complete, and return the dialogs of the other requests."""
        while self._spooled.closed:
            self._rule(self._spooled.closed.pop(), None)
        dialogs: list[Dialog] = []
        for request, asking in self._spooled.requests.items():
            verdict = asking.wish.settle(request, self._child)
            if isinstance(verdict, list):
                dialogs += verdict
            else:
                self._rule(request, verdict)
        return tuple(dialogs)

    def _rule(self, request: str, verdict: dict[str, Any] | None) -> None:
        if not (file := self._verdicts / request).exists():
            write_atomically(file, json.dumps(verdict) if verdict else "")

    def _unknown_dialogs(self) -> tuple[Dialog, ...]:
        if not self._spooled.acknowledged:
            return (_NOT_STARTED,) if self._start.is_long_ago() else ()
        if since := self._spooled.stuck_since(time.time()):
            return (Dialog(f"screen-{since}", "screen", "Claude Code asks something that only its pane can answer."),)
        return ()


def _as_prose(prompt: str) -> str:
    """Claude Code would take `/clear` for a command of its own even after a space, and `update` even after `--`."""
    if prompt.lstrip().startswith("/"):
        return f"Message: {prompt}"
    return f" {prompt}" if re.fullmatch(r"[a-z-]+", prompt) else prompt
