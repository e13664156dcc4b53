"""One turn of OpenCode, as its driver reports it."""

import time
from contextlib import suppress

from pydantic import TypeAdapter, ValidationError

from ...process.children import Child, Exited, Lost, Running, Unstarted
from ...terminals.seating import seated
from ..launches import exit_reason
from ..protocol import Broke, Dialog, Finished, Halted, Limited, Reply, Turn, TurnState, Vanished, Vitals, Working
from ..questions import keep_reply, kept_reply
from .exchange import OpenCodeEnding, Report
from .settings import launch

_REPORT = TypeAdapter(Report)
_SLOW_START = 15
_STUCK = Dialog("screen", "screen", "OpenCode has not taken its prompt yet. Its pane may say why.")


class OpenCodeAgent:
    # The bash tool gives up after two minutes.
    patience: float | None = 100

    def __init__(self, child: Child) -> None:
        self._child = child
        self._offset = 0
        self._report = Report(None)
        self._story: list[str] = []

    def begin(self, turn: Turn) -> None:
        if self._child.state() != Unstarted():
            return
        driver = launch(turn, self._child, turn.prompt, screen=turn.seat is not None)
        self._child.keep("resumes", b"" if turn.fork else (turn.session or "").encode())
        self._child.keep("begun", str(time.time()).encode())
        self._child.close_input()
        self._child.start(seated(driver, turn.seat, self._child) if turn.seat else driver)

    def look(self) -> TurnState:
        # The state first: once it says ended, the output that follows is complete.
        state = self._child.state()
        if not self._offset:
            self._report = Report((self._child.kept("resumes") or b"").decode() or None)
        lines, self._offset = self._child.lines(self._offset)
        for line in lines:
            with suppress(ValidationError):
                self._report = _REPORT.validate_json(line)
                self._story += self._report.said
        return self._while_running() if isinstance(state, Running) else self._afterwards(state)

    def reply(self, dialog: str, reply: Reply) -> None:
        keep_reply(self._child, dialog, reply)

    def vitals(self) -> Vitals:
        report = self._report
        return Vitals(report.session, report.heard, report.fill, report.model, report.pulse)

    def story(self) -> list[str]:
        return list(self._story)

    def _while_running(self) -> TurnState:
        return Working(tuple(dialog for dialog in self._report.dialogs if not kept_reply(self._child, dialog.id)))

    def _afterwards(self, state: Exited | Lost | Unstarted) -> TurnState:
        report = self._report
        if report.ending:
            return self._outcome(report.ending)
        if not isinstance(state, Exited):
            return Vanished(report.session, report.heard)
        reason = exit_reason("before the end of its turn, OpenCode", state.code, self._child.stderr())
        return Broke(reason, report.session, report.tokens, report.heard, died=True)

    def _outcome(self, ending: OpenCodeEnding) -> TurnState:
        session, tokens, heard = self._report.session, self._report.tokens, self._report.heard
        cost = self._report.cost
        match ending.kind:
            case "finished":
                return Finished(ending.text, session, tokens, cost=cost)
            case "limited":
                return Limited(ending.reset, session, tokens, heard, cost=cost)
            case "failed":
                return Broke(ending.text, session, tokens, heard, cost=cost)
            case "halted":
                return Broke("OpenCode aborted the turn", session, tokens, heard, cost=cost)


class OpenCodeInPane(OpenCodeAgent):
    def _while_running(self) -> TurnState:
        if self._report.ending:
            return self._outcome(self._report.ending)
        if not self._report.heard and time.time() - float(self._child.kept("begun") or "inf") > _SLOW_START:
            return Working((_STUCK,))
        return super()._while_running()

    def _outcome(self, ending: OpenCodeEnding) -> TurnState:
        if ending.kind == "halted":
            return Halted(self._report.session, self._report.tokens)
        return super()._outcome(ending)
