"""Entries of the merge queue, holds, base branches, accepted settings, and trees that have passed their checks."""

from typing import Any, Literal

from ...core.checks.result import Check
from ...core.pipelines.outcomes import Failure
from ...core.reasons import Reason
from .base import Record

MergeState = Literal["queued", "held", "merged", "refused", "withdrawn"]
IN_LINE: tuple[MergeState, ...] = ("queued", "held")


class Trespass(Record):
    """A move of a base branch that a lane has made, past the gate."""

    to: str
    first: str | None
    """The oldest commit that it brought. None if it only took some away."""
    request: int
    hold: int


class BaseRecord(Record):
    """A branch that work is merged into, as it was last seen."""

    id: str
    project: str
    ref: str
    tip: str
    """While there is a `trespass`, where it stood before that."""
    logged: int
    """How many entries its reflog had."""
    trespass: Trespass | None = None


class AcceptedRecord(Record):
    """The settings by which a project's boards are judged. They loosen only by a decision of the owner's."""

    id: str
    """The project's."""
    settings: dict[str, Any]
    request: int | None = None
    """The latest that asks the owner to accept `wanted`."""
    wanted: dict[str, Any] | None = None


class MergeRecord(Record):
    id: int = 0
    key: str
    project: str
    run: str
    work: int
    head: str
    state: MergeState = "queued"
    reason: Reason = Reason()
    """Why it is held."""
    enqueued: bool = False
    """It has been put into the forge's own merge queue."""
    number: int | None = None
    """Of the pull request that was put there, which the work may have let go of since."""
    failure: Failure | None = None


class HoldRecord(Record):
    id: int = 0
    project: str
    reason: str
    by: str
    cause: str | None = None
    """The deploy or smoke test that placed it, and whose next success lifts it."""
    fixes: tuple[int, ...] = ()
    """The work that may pass it."""
    since: float
    cleared: float | None = None


class GreenRecord(Record):
    """The project's commands passed on a tree. The id is a hash of both."""

    id: str
    checks: tuple[Check, ...]
    time: float
