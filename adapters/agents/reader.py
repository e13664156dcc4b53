"""The base of every `Agent` whose child prints lines of JSON: it begins a turn once, and follows the output."""

import time
from abc import ABC, abstractmethod
from typing import Any

from ..process.children import Child, ChildState, Exited, Launch, Running, Unstarted
from .json_lines import events
from .launches import exit_reason
from .protocol import Broke, Reply, Turn, TurnState, Vanished, Working
from .questions import keep_reply
from .turn_start import TurnStart

_SIGNALLED = 128
"""An exit code above this is a death. A lower one before the prompt was taken is a refusal to start."""


class TurnReader(ABC):
    name: str

    def __init__(self, child: Child) -> None:
        self._child = child
        self._offset = 0

    def begin(self, turn: Turn) -> None:
        if self._child.state() == Unstarted():
            launch, logged = self._launch(turn), self._is_logged(turn)
            TurnStart(began=time.time(), session=turn.session, fork=turn.fork, logged=logged).record(self._child)
            self._child.start(launch)

    def look(self) -> TurnState:
        # The state first: once it says ended, the output that follows is complete.
        state = self._child.state()
        self.read()
        return self._while_running() if isinstance(state, Running) else self._afterwards(state)

    def read(self) -> None:
        lines, self._offset = self._child.lines(self._offset)
        for event in events(lines):
            self._take(event)

    def reply(self, dialog: str, reply: Reply) -> None:
        if isinstance(state := self.look(), Working) and any(each.id == dialog for each in state.dialogs):
            keep_reply(self._child, dialog, reply)
            # A kind without a driver passes the reply on when it looks.
            self.look()

    @abstractmethod
    def _launch(self, turn: Turn) -> Launch: ...

    @abstractmethod
    def _take(self, event: dict[str, Any]) -> None: ...

    @abstractmethod
    def _while_running(self) -> TurnState: ...

    @abstractmethod
    def _afterwards(self, state: ChildState) -> TurnState: ...

    def _is_logged(self, turn: Turn) -> bool:
        return False

    @property
    def _start(self) -> TurnStart:
        return TurnStart.of(self._child)

    def _cut_short(
        self, state: ChildState, session: str | None, tokens: int, heard: bool, *, started: bool = True,
        said: str = "", cost: float = 0,
    ) -> Broke | Vanished:  # fmt: skip
        """For a process that has ended and has not said how its turn went."""
        if not isinstance(state, Exited):
            return Vanished(session, heard)
        reason = exit_reason(f"before the end of its turn, {self.name}", state.code, said + self._child.stderr())
        return Broke(reason, session, tokens, heard, died=started or state.code > _SIGNALLED, cost=cost)
