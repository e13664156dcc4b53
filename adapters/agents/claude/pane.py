"""Claude Code in a pane. `hook.py` and `relay.py` report on it, and its prompt is an argument."""

import json
import re
import shlex
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...process.children import Child, Exited, Running, Unstarted
from ...process.disk import write_atomically
from ...terminals.seating import SCRIPT, seated
from ..launches import exit_reason
from ..protocol import Broke, Dialog, Finished, Halted, Reply, Turn, TurnState, Vanished, Vitals, Working
from ..questions import keep_reply
from . import hook, relay
from .events import events
from .headless import ClaudeAgent
from .launch import kept_settings, launch
from .settings import settings
from .spooled import Spooled
from .turn_start import SIGNALLED, TurnStart

_HOOKS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "Stop")
# A permission may wait for days. This is nearly the longest that a JavaScript timer can count.
_HOOK_SECONDS = 2_000_000
_ARGUMENT_BYTES = 100_000
_START_SECONDS = 15
_NOT_STARTED = Dialog(
    "start", "screen", "Claude Code has not taken its prompt. Its pane probably asks about trust or a login."
)


class ClaudeInPane:
    patience: float | None = ClaudeAgent.patience

    def __init__(self, child: Child) -> None:
        self._child = child
        self._spooled = Spooled()
        self._offset = 0
        self._verdicts = child.directory / hook.VERDICTS

    def begin(self, turn: Turn) -> None:
        if self._child.state() != Unstarted():
            return
        assert turn.seat, "a turn in a pane needs a seat"
        prompt, prompt_file = self._argument(turn.prompt)
        command = f"exec {shlex.join([*SCRIPT, hook.__file__, str(self._child.directory)])}"
        hooks = {name: {"type": "command", "command": command, "timeout": _HOOK_SECONDS} for name in _HOOKS}
        settings_file = kept_settings(self._child, settings(turn, hooks, prompt_file))
        program = launch(turn, self._child, settings_file, ["--", prompt])
        argv = [*SCRIPT, relay.__file__, str(self._child.directory / hook.WHEREABOUTS), *program.argv]
        self._verdicts.mkdir(exist_ok=True)
        TurnStart.record(self._child, turn)
        self._child.start(seated(replace(program, argv=argv), turn.seat, self._child))

    def look(self) -> TurnState:
        # The state first: once it says ended, the output that follows is complete.
        state, spooled = self._child.state(), self._spooled
        lines, self._offset = self._child.lines(self._offset)
        for event in events(lines):
            spooled.take(event)
        running = isinstance(state, Running)
        if running and (dialogs := self._dialogs()):
            return Working(dialogs)
        session, tokens = self._session(), spooled.answers.tokens
        match spooled.ending(running=running):
            case Finished() | Halted() as ending:
                return replace(ending, session=session, tokens=tokens)
            case None if running:
                return Working(self._unknown_dialogs())
            case None:
                return self._cut_short(state.code) if isinstance(state, Exited) else Vanished(session, spooled.heard)
            case failure:
                return replace(failure, session=session, tokens=tokens, heard=spooled.heard)

    def reply(self, dialog: str, reply: Reply) -> None:
        if isinstance(state := self.look(), Working) and any(each.id == dialog for each in state.dialogs):
            keep_reply(self._child, dialog, reply)
            self.look()

    def vitals(self) -> Vitals:
        spooled, answers = self._spooled, self._spooled.answers
        return Vitals(self._session(), spooled.acknowledged, answers.fill(spooled.window), answers.model, spooled.pulse)

    def story(self) -> list[str]:
        return list(self._spooled.answers.story)

    def _argument(self, prompt: str) -> tuple[str, Path | None]:
        if len(prompt.encode()) <= _ARGUMENT_BYTES and "\0" not in prompt:
            return _as_prose(prompt), None
        file = self._child.keep("prompt", prompt.encode())
        return f"My message did not fit here. Read all of it, in parts if need be, and act on it: {file}", file

    def _session(self) -> str | None:
        return self._spooled.session or TurnStart.of(self._child).continued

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
            return (_NOT_STARTED,) if time.time() > TurnStart.of(self._child).began + _START_SECONDS else ()
        if since := self._spooled.stuck_since(time.time()):
            return (Dialog(f"screen-{since}", "screen", "Claude Code asks something that only its pane can answer."),)
        return ()

    def _cut_short(self, code: int) -> Broke:
        origin, spooled = TurnStart.of(self._child), self._spooled
        if origin.session and not origin.logged and not spooled.started and code == 1:
            return origin.forgotten()
        reason = exit_reason("before the end of its turn, Claude Code", code, spooled.stderr + self._child.stderr())
        died = spooled.acknowledged or code > SIGNALLED
        return Broke(reason, self._session(), spooled.answers.tokens, spooled.heard, died)


def _as_prose(prompt: str) -> str:
    """Claude Code would take `/clear` for a command of its own even after a space, and `update` even after `--`."""
    if prompt.lstrip().startswith("/"):
        return f"Message: {prompt}"
    return f" {prompt}" if re.fullmatch(r"[a-z-]+", prompt) else prompt
