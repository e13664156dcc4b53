"""Whether a head may be merged. The queue asks just before every merge, whatever the pipeline said."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .checks import Check, describe_red
from .config import Policy
from .outcomes import Failure
from .text import listed

Stage = Literal["publish", "merge"]
UNREADY = "unready"


@dataclass(frozen=True)
class Pass:
    pass


@dataclass(frozen=True)
class Hold:
    reason: str


@dataclass(frozen=True)
class Candidate:
    head: str
    """The commit that was handed in."""
    branch_head: str | None
    hold: str | None
    conflicts: Sequence[str]
    required: Sequence[str]
    checks: Sequence[Check]
    needs_approval: bool
    approved: bool
    objection: str | None = None
    """What a hosted forge shows against the merge."""


def asks(policy: Policy, stage: Stage, checked: bool) -> bool:
    """Whether a person has to agree at this stage. Work that nothing checks always asks before it merges."""
    if stage == "publish":
        return policy == "publish"
    return policy != "never" or not checked


def merge_verdict(candidate: Candidate) -> Pass | Hold | Failure:
    if candidate.hold:
        return Hold(candidate.hold)
    if candidate.branch_head != candidate.head:
        return moved(candidate.head)
    if candidate.objection:
        return unready(candidate.objection)
    if failure := check_failure(candidate.conflicts, candidate.checks):
        return failure
    if missing := sorted(set(candidate.required) - {check.name for check in candidate.checks}):
        return Failure(kind="checks", message=f"{', '.join(missing)} did not run on the test merge.", remedy="again")
    if candidate.needs_approval and not candidate.approved:
        return Failure(kind="approval", message=f"{candidate.head[:8]} is not approved.", remedy="again")
    return Pass()


def moved(head: str) -> Failure:
    return Failure(kind="moved", message=f"The branch has moved since {head[:8]} was handed in.", remedy="again")


def unready(reason: str) -> Failure:
    return Failure(kind=UNREADY, message=reason, remedy="again")


def check_failure(conflicts: Sequence[str], checks: Sequence[Check]) -> Failure | None:
    if conflicts:
        message = f"Your work has a conflict with the base branch in:\n{listed(conflicts)}"
        return Failure(kind="conflict", message=message, conflicts=tuple(conflicts))
    if red := describe_red(checks):
        return Failure(kind="checks", message=f"Your work fails on a clean merge with the base branch.\n\n{red}")
    return None
