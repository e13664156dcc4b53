"""What passes between the adapter and the driver: orders as the child's note, reports as its output."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ....core.agents.context_fill import Fill
from ....core.agents.profile import Profile
from ..protocol import Dialog

PASSWORD = "OPENCODE_SERVER_PASSWORD"


class OpenCodeOrders(BaseModel):
    prompt: str | None
    """None opens the session for a person, and nothing is reported."""
    screen: bool
    profile: Profile
    worktree: Path
    commands: tuple[str, ...]
    session: str | None
    fork: bool

    @property
    def program(self) -> tuple[str, ...]:
        return self.profile.command or ("opencode",)


@dataclass(frozen=True)
class OpenCodeEnding:
    kind: Literal["finished", "failed", "limited", "halted"]
    text: str = ""
    reset: float | None = None


@dataclass(frozen=True)
class Report:
    """The whole state of a turn, so only the latest counts. `said` alone adds to those before it."""

    session: str | None
    heard: bool = False
    tokens: int = 0
    fill: Fill | None = None
    model: str | None = None
    pulse: int = 0
    dialogs: tuple[Dialog, ...] = ()
    ending: OpenCodeEnding | None = None
    said: tuple[str, ...] = ()
    cost: float = 0


class CannotGoOn(Exception):
    """The driver gives up, and this is the reason."""
