"""What passes between the adapter and the driver: orders and replies as the child's notes, reports as its output."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ....core.context_fill import Fill
from ....core.profile import Profile
from ...children import Child
from ..protocol import Dialog, Reply

PASSWORD = "OPENCODE_SERVER_PASSWORD"


class Orders(BaseModel):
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
class Ending:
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
    ending: Ending | None = None
    said: tuple[str, ...] = ()


class CannotGoOn(Exception):
    """The driver gives up, and this is the reason."""


def keep_reply(child: Child, dialog: str, reply: Reply) -> None:
    child.keep(f"reply {dialog}", json.dumps(asdict(reply)).encode())


def kept_reply(child: Child, dialog: str) -> Reply | None:
    kept = child.kept(f"reply {dialog}")
    return Reply(**json.loads(kept)) if kept else None
