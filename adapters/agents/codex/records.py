"""What passes between the engine and the driver of a turn: orders and replies as notes, and progress as lines."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from ....core.context_fill import Fill
from ....core.profile import Profile
from ...children import Child
from ..protocol import Dialog, Reply

ORDERS = "orders"


class Orders(BaseModel):
    prompt: str
    profile: Profile
    worktree: Path
    commands: tuple[str, ...]
    session: str | None
    fork: bool
    in_pane: bool


class Ending(BaseModel):
    how: Literal["finished", "failed", "limited", "interrupted"]
    text: str = ""
    reset: float | None = None


class Progress(BaseModel):
    """Whole each time, since the beginning of a child's output may be dropped."""

    session: str | None = None
    heard: bool = False
    fill: Fill | None = None
    model: str | None = None
    tokens: int = 0
    dialogs: tuple[Dialog, ...] = ()
    ending: Ending | None = None


class Line(BaseModel, extra="forbid"):
    """An empty one is just a sign of life."""

    progress: Progress | None = None
    story: str | None = None


def keep_reply(child: Child, dialog: str, reply: Reply) -> None:
    child.keep(f"reply {dialog}", json.dumps(asdict(reply)).encode())


def kept_reply(child: Child, dialog: str) -> Reply | None:
    kept = child.kept(f"reply {dialog}")
    return Reply(**json.loads(kept)) if kept else None
