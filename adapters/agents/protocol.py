"""What the engine asks of every kind of agent.

A turn is one child. All that is known about it lies in the child's directory, so an engine that has just started
sees the same as the one that began the turn.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from ...core.profile import Profile
from ..children import Child


@dataclass(frozen=True)
class Turn:
    prompt: str
    profile: Profile
    worktree: Path
    checkout: Path
    """The owner's own checkout, where untracked settings are."""
    env: Mapping[str, str]
    secrets: frozenset[str] = frozenset()
    """The names in `env` whose values must reach no file."""
    commands: tuple[str, ...] = ()
    """The project's shell commands, which the agent may run without asking."""
    session: str | None = None
    """The session to continue."""
    model: str | None = None
    effort: str | None = None


@dataclass(frozen=True)
class Dialog:
    """Something that the agent cannot go on without."""

    id: str
    kind: Literal["permission", "question"]
    text: str
    options: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reply:
    granted: bool
    text: str = ""
    """The answer to a question, or the reason for a refusal."""


@dataclass(frozen=True)
class Working:
    dialogs: tuple[Dialog, ...] = ()
    """Those that are open and have no reply yet."""


@dataclass(frozen=True)
class Finished:
    message: str
    session: str | None = None
    tokens: int = 0
    """Of this turn and its subagents: input, cache creation and output, but no cache reads."""


@dataclass(frozen=True)
class Broke:
    reason: str
    session: str | None = None
    """One that can be continued."""
    tokens: int = 0
    heard: bool = False
    """The session holds this turn's prompt. If not, a turn that continues it has to say the prompt again."""


@dataclass(frozen=True)
class Limited:
    """A usage limit ended the turn. The other fields are as in `Broke`."""

    reset: float | None
    """When the limit lifts, in seconds since 1970, if the provider said."""
    session: str | None = None
    tokens: int = 0
    heard: bool = False


@dataclass(frozen=True)
class Vanished:
    """The process is gone and left no exit status, as after a reboot."""

    session: str | None = None


TurnState = Working | Finished | Broke | Limited | Vanished


class Agent(Protocol):
    """One turn of one agent."""

    patience: float | None
    """Seconds that `laneherd ask` may block before the agent's own tool would give up on it."""

    def __init__(self, child: Child) -> None: ...

    def begin(self, turn: Turn) -> None:
        """Start the turn, unless it was started before."""

    def look(self) -> TurnState:
        """Cheap enough to call ten times a second. Anything but `Working` means that the process has ended."""
        ...

    def reply(self, dialog: str, reply: Reply) -> None:
        """Settle a dialog. A second reply to the same one is dropped."""
