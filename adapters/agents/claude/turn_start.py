"""How a turn began, as a note in its child's directory."""

import time
from typing import Self

from pydantic import BaseModel

from ...process.children import Child
from ..protocol import Broke, Turn
from .logs import log_of

SIGNALLED = 128
"""An exit code above this is a death. A lower one before the prompt was taken is a refusal to start."""


class TurnStart(BaseModel):
    began: float = float("inf")
    session: str | None = None
    fork: bool = False
    logged: bool = False
    """The session's log was where Claude Code keeps it."""

    @classmethod
    def record(cls, child: Child, turn: Turn) -> None:
        logged = bool(turn.session and log_of(turn.session, turn.env))
        origin = cls(began=time.time(), session=turn.session, fork=turn.fork, logged=logged)
        child.keep("origin", origin.model_dump_json().encode())

    @classmethod
    def of(cls, child: Child) -> Self:
        return cls.model_validate_json(child.kept("origin") or b"{}")

    @property
    def continued(self) -> str | None:
        """The session to go on with if this turn has stored nothing. The original of a fork must stay as it is."""
        return None if self.fork else self.session

    def forgotten(self) -> Broke:
        return Broke(f"Claude Code no longer has the session {self.session}, so it cannot be continued")
