"""What passes between the engine and the driver of a turn: orders as a note, and progress as lines."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ....core.agents.context_fill import Fill
from ....core.agents.profile import Profile
from ..protocol import Dialog

ORDERS = "orders"


class CodexOrders(BaseModel):
    prompt: str
    profile: Profile
    worktree: Path
    commands: tuple[str, ...]
    session: str | None
    fork: bool
    in_pane: bool


class CodexEnding(BaseModel):
    how: Literal["finished", "failed", "limited", "interrupted"]
    text: str = ""
    reset: float | None = None


class CodexProgress(BaseModel):
    """Whole each time, since the beginning of a child's output may be dropped."""

    session: str | None = None
    heard: bool = False
    fill: Fill | None = None
    model: str | None = None
    tokens: int = 0
    dialogs: tuple[Dialog, ...] = ()
    ending: CodexEnding | None = None


class CodexLine(BaseModel, extra="forbid"):
    """An empty one is just a sign of life."""

    progress: CodexProgress | None = None
    story: str | None = None
