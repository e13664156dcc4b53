"""Agents, and their messages, wake-ups and jobs."""

from typing import Literal

from ...core.agents.context_fill import ContextUse
from ...core.agents.routing import Choice
from ...core.reasons import Reason
from .base import Record


class AgentRecord(Record):
    id: str
    """Its lane or run, its slot and its profile; or where it came from and an id there."""
    project: str
    name: str
    origin: Literal["pipeline", "spawned", "found", "coordinator"] = "pipeline"
    lane: int | None = None
    """If it works in that lane's own worktree."""
    run: str | None = None
    """The latest in which it has had a turn."""
    step: str | None = None
    """The key of the step that it is busy with."""
    kind: str
    choice: Choice | None = None
    directory: str
    session: str | None = None
    forks: bool = False
    """`session` is another agent's, of which its first turn makes a copy."""
    turn: str | None = None
    """The directory of its latest turn's child."""
    pane: str | None = None
    """Of one that was found."""
    pane_state: str | None = None
    """What that was last seen doing."""
    reason: Reason = Reason()
    """Why it was closed."""
    message: str | None = None
    answered_by: str | None = None
    tokens: int = 0
    cost: float = 0
    """In US dollars, as far as the agent says."""
    context: ContextUse | None = None
    interrupted: bool = False
    """It gets no further turn until a message or `resume`."""
    typed: float = 0
    """When a person last typed into its pane."""
    taken_over: bool = False
    attached: tuple[int, float] | None = None
    """The pid and birth time of the `attach` that has its session."""
    depth: int = 1
    parent: str | None = None
    """The run that spawned it."""
    spawner: str | None = None
    """The agent of that run that did."""
    withheld: tuple[str, ...] = ()
    """The secrets that the pipelines above it name, and so keep from their children."""
    started: float
    closed: float | None = None
    untidy: bool = False
    """It is closed, and its process, pane or worktree has yet to go."""
    host: str

    @property
    def terminal(self) -> str:
        return self.choice.profile.terminal if self.choice else "herdr" if self.pane else "headless"

    @property
    def held(self) -> bool:
        """By a person."""
        return self.taken_over or self.attached is not None


class MessageRecord(Record):
    id: int = 0
    agent: str
    text: str
    sender: str
    state: Literal["queued", "delivered", "undelivered"] = "queued"
    turn: str | None = None
    """The latest whose prompt held it."""


class AlarmRecord(Record):
    """A wake-up that an agent has asked for."""

    id: int = 0
    run: str
    step: str
    slot: str
    prompt: str
    at: float
    state: Literal["pending", "fired", "cancelled", "stopped"] = "pending"
    reason: str = ""


class LongJobRecord(Record):
    id: int = 0
    project: str
    name: str
    run: str | None = None
    """Whose agent started it."""
    step: str | None = None
    """The one that waits for it."""
    by: str
    command: tuple[str, ...]
    cwd: str
    worktree: str | None = None
    """If it runs in the sandbox, the one that it is confined to."""
    state: Literal["running", "succeeded", "failed", "stopped", "lost"] = "running"
    exit_code: int | None = None
    progress: tuple[int, int] | None = None
    offset: int = 0
    """How much of its output has been searched for progress."""
    moved: float
    """When its progress last changed."""
    stall_after: float
    stalled: bool = False
    delivered: bool = False
    """The agent that started it has heard how it ended."""
    host: str
    started: float
    ended: float | None = None
