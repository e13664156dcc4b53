"""Runs, their steps, and what starts and limits them."""

from typing import Any, Literal

from ...core.agents.availability import Setback
from ...core.agents.provider import UsageWindow
from ...core.pipelines.triggers import Trigger
from ...core.reasons import Reason
from ...core.scheduling.budget import Budget
from .base import Record

RunState = Literal["running", "waiting", "parked", "paused", "completed", "failed", "cancelled"]
Ending = Literal["completed", "failed", "abandoned", "cancelled"]
Activity = Literal["working", "waiting", "merging"]
EntryState = Literal["pending", "skipped", "running", "landing", "done", "failed", "removed"]
"""An entry of the queue is `landing` while its work is not merged, and no longer holds its slot."""
LIVE: tuple[RunState, ...] = ("running", "waiting", "parked", "paused")


class RunRecord(Record):
    id: str
    project: str
    board: int | None = None
    work: int | None = None
    name: str
    pipeline: str
    source: str
    """The name or path from which the pipeline is loaded again."""
    revision: int = 0
    """Counts the reloads of its definition."""
    inputs: dict[str, Any] = {}
    agent: str | None = None
    """The spawned agent that it gives a turn."""
    trigger: str | None = None
    event: int | None = None
    depth: int = 0
    """How many runs in a row were started by an event of the one before."""
    state: RunState = "running"
    activity: Activity = "working"
    reason: Reason = Reason.given("starting")
    wakes: int = 0
    """Counts what has happened for it. A wait that began at a lower count has to look again."""
    wake_at: float | None = None
    paused: bool = False
    cancels: int = 0
    """Counted, since `finally` runs after one and is ended by the next."""
    hurried: bool = False
    """The pause or cancel also interrupts what is in flight."""
    skips: tuple[str, ...] = ()
    archived: bool = False
    untidy: bool = False
    """It has ended, and has yet to clean up."""
    pruned: bool = False
    """Only this row is left, since its work or a decision refers to it."""
    flow_run: str | None = None
    form: str | None = None
    """The key of the form with which its flow run is suspended."""
    outputs: dict[str, Any] = {}
    origins: tuple[str, ...] = ()
    """Of the failure that ended it."""
    host: str
    started: float
    ended: float | None = None

    @property
    def lineage(self) -> str:
        """What its budget and its worktrees belong to. A spawned agent keeps them from one run to the next."""
        return self.agent or self.id


class DefinitionRecord(Record):
    id: str
    """The run's."""
    value: dict[str, Any]


class StepRecord(Record):
    id: int = 0
    run: str
    key: str
    label: str
    is_leaf: bool
    state: Literal["started", "succeeded", "failed", "stopped"] = "started"
    result: dict[str, Any] = {}
    reopened: int = 0
    started: float
    ended: float | None = None


class LimitRecord(Record):
    """What keeps a project's profile from working, or how much of a subscription is used."""

    id: str
    setback: Setback | None = None
    is_told: bool = False
    request: int | None = None
    windows: tuple[UsageWindow, ...] = ()


class BudgetRecord(Record):
    id: str
    """A run's id or a spawned agent's, or `board:` and a board's."""
    budget: Budget
    until: float | None = None
    since: float
    turns: int = 0
    tokens: int = 0
    cost: float = 0
    round: int = 0


class TriggerRecord(Record):
    id: str
    project: str
    pipeline: str
    name: str
    trigger: Trigger
    since: float
    fired: float = 0
    seq: int
    """The last event that it has seen."""


class QueuedRecord(Record):
    id: int = 0
    project: str
    position: int
    slot: str
    prompt: str
    profile: str | None = None
    model: str | None = None
    effort: str | None = None
    fresh: bool = False
    barrier: bool = False
    land: bool = False
    """It is built in a lane, and goes through the gate."""
    stop_on_failure: bool = False
    state: EntryState = "pending"
    run: str | None = None
    """That has taken it from the queue."""
    step: str | None = None
    """None once that step has ended, or no longer waits for its lane."""
    board: int | None = None
    """That has its work, if it lands."""
    result: str = ""


class MemoRecord(Record):
    id: int = 0
    run: str
    key: str
    value: Any = None


class ChildRecord(Record):
    id: int = 0
    run: str
    key: str
    host: str
    directory: str
