"""How a turn began, as a note in its child's directory."""

import time
from typing import Self

from pydantic import BaseModel

from ..process.children import Child

_SLOW_START = 15


class TurnStart(BaseModel):
    began: float = float("inf")
    session: str | None = None
    fork: bool = False
    logged: bool = False
    """The session's log was where the agent keeps it."""

    def record(self, child: Child) -> None:
        child.keep("origin", self.model_dump_json().encode())

    @classmethod
    def of(cls, child: Child) -> Self:
        # A turn may outlive an upgrade. The other notes are those of the previous release's drivers.
        if (begun := child.kept("begun")) is not None:
            return cls(began=float(begun), session=(child.kept("resumes") or b"").decode() or None)
        return cls.model_validate_json(child.kept("origin") or child.kept("orders") or b"{}")

    @property
    def continued(self) -> str | None:
        """The session to go on with if this turn has stored nothing. The original of a fork must stay as it is."""
        return None if self.fork else self.session

    def is_long_ago(self, delay: float = 0) -> bool:
        """An agent that has not taken its prompt by now is waiting for something. It gets it within `delay`."""
        return time.time() > self.began + delay + _SLOW_START
