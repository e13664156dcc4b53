"""One model per table. Times are seconds since 1970."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from ..core.callers import RequestKind
from ..core.checks import Check
from ..core.outcomes import Failure
from ..core.work import Work

RunState = Literal["running", "waiting", "parked", "paused", "completed", "failed", "cancelled"]
Activity = Literal["working", "waiting", "merging"]
LIVE: tuple[RunState, ...] = ("running", "waiting", "parked", "paused")
OFF_THE_BOARD = -1
"""The position of work that is running and whose row was removed."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class ProjectRecord(Record):
    id: str
    name: str
    root: str


class BoardRecord(Record):
    id: int = 0
    project: str
    name: str
    path: str
    base: str
    state: Literal["running", "stopped", "done", "failed"] = "running"
    problem: str | None = None
    """Why its files cannot be read at present."""
    hold: str | None = None
    """Why none of its lanes may merge at present."""
    started_with: str | None = None
    """The key of the plan work that the owner's `start` covered."""
    round: int = 0
    """Counts the calls of `start`. Each asks again what was refused before."""
    due: bool = True
    files: tuple[str, ...] = ()


class LaneRecord(Record):
    id: int = 0
    board: int
    name: str
    host: str
    port: int
    worktree: str | None = None
    sessions: dict[str, str] = {}
    """The agent's session, by profile."""
    note: str | None = None


class WorkRecord(Record):
    id: int = 0
    board: int
    key: str
    lane: int | None = None
    """None for the work that brings the plan itself to the base branch."""
    position: int = 0
    definition: Work
    state: Literal["waiting", "started", "merged", "failed", "abandoned", "removed"] = "waiting"
    reason: str = ""
    ready: bool = False
    """It waits for nothing but a free lane."""
    run: str | None = None
    brief: str = ""
    message: str = ""
    carries: str | None = None
    """The commit with a plan that was not on the base branch when the work started."""
    start: str | None = None
    branch: str | None = None
    worktree: str | None = None
    verified: str | None = None
    """The commit that `lane.verify` passed last, unless the agent has had a turn since."""
    head: str | None = None
    """The commit that was published last."""
    checks: tuple[Check, ...] = ()
    merged_as: str | None = None
    digest: str | None = None
    """Of its phases as the base branch had them after the merge."""


class RunRecord(Record):
    id: str
    project: str
    board: int | None = None
    work: int | None = None
    name: str
    pipeline: str
    definition: dict[str, Any]
    state: RunState = "running"
    activity: Activity = "working"
    reason: str = "starting"
    woken: bool = False
    """Something happened since the execution last looked, so it must not go to sleep. Ended, it has yet to clean up."""
    wake_at: float | None = None
    flow_run: str | None = None
    outputs: dict[str, Any] = {}
    started: float
    ended: float | None = None


class StepRecord(Record):
    id: int = 0
    run: str
    key: str
    label: str
    state: Literal["started", "succeeded", "failed"] = "started"
    result: dict[str, Any] = {}
    started: float
    ended: float | None = None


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


class RequestRecord(Record):
    id: int = 0
    key: str
    """Raising the same key again finds the same request."""
    project: str
    board: int | None = None
    lane: str | None = None
    run: str | None = None
    work: int | None = None
    kind: RequestKind
    topic: Literal["publish", "merge", "gate", "ask", "dialog", "step", "checkout"]
    text: str
    head: str | None = None
    options: tuple[str, ...] = ()
    state: Literal["open", "approved", "rejected", "answered", "withdrawn"] = "open"
    answer: str = ""
    decided_by: str | None = None
    relay: str | None = None
    delivered: bool = False
    """The agent that asked has the answer."""
    opened: float = 0
    closed: float | None = None


class MergeRecord(Record):
    id: int = 0
    key: str
    project: str
    run: str
    work: int
    head: str
    state: Literal["queued", "held", "merged", "refused", "withdrawn"] = "queued"
    reason: str | None = None
    """Why it is held."""
    failure: Failure | None = None


class GreenRecord(Record):
    """The project's commands passed on a tree. The id is a hash of both."""

    id: str
    checks: tuple[Check, ...]


class EventRecord(Record):
    seq: int = 0
    time: float
    project: str
    board: int | None = None
    lane: str | None = None
    run: str | None = None
    kind: str
    text: str
    wakes: bool = False


class CursorRecord(Record):
    id: str
    seq: int


class LeaseRecord(Record):
    name: str
    holder: str | None
    host: str
    epoch: int


class CallerRecord(Record):
    token: str
    """Its SHA-256."""
    kind: Literal["lane"] = "lane"
    name: str
