"""What the engine asks of every forge."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from ...core.checks.result import Check
from ...core.forge.pulls import base_ref
from ..git.merging import Change

Checker = Callable[[str], Awaitable[tuple[Check, ...]]]
"""Runs the project's commands on a commit."""


@dataclass(frozen=True)
class PullRequest:
    change: Change
    branch: str
    base: str
    message: str
    pending_plan: str | None = None
    """The commit with the plan that the work started from, while that waits to be merged."""
    hosted: bool = False
    number: int | None = None
    numbered: bool = True
    """A hosted forge's merge has that number at the end of its subject."""
    outside: Literal["named", "integration"] | None = None
    """Its branch is no lane's."""
    elsewhere: bool = False
    """Its lane is on another host."""

    @property
    def base_ref(self) -> str:
        return base_ref(self.base, self.hosted)


@dataclass(frozen=True)
class Inspection:
    base_tip: str
    tree: str
    """What the base branch would hold after the merge."""
    conflicts: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()
    needs_base: bool = False
    """The forge would get to `tree` only if the head had the base branch merged in."""


@dataclass(frozen=True)
class Merged:
    commit: str


@dataclass(frozen=True)
class BaseMoved:
    pass


@dataclass(frozen=True)
class Obstructed:
    reason: str


@dataclass(frozen=True)
class Unready:
    """The forge has moved on, or has yet to catch up. The lane looks again."""

    reason: str


@dataclass(frozen=True)
class Enqueued:
    """It waits in the forge's own merge queue."""


class Forge(Protocol):
    async def head(self, pull: PullRequest) -> str | None:
        """Where the pull request's branch is now."""

    async def merged_as(self, pull: PullRequest) -> str | None:
        """The commit that merged the head, whoever made it."""

    async def foresee(self, pull: PullRequest) -> Inspection:
        """The merge with the base branch as it was last fetched, unchecked."""
        ...

    async def inspect(self, pull: PullRequest) -> Inspection:
        """Run the project's commands on the head, merged with the base branch as it is now."""
        ...

    async def covers(self, approved: str, pull: PullRequest) -> bool:
        """Whether the head is the approved commit, or that commit with the base cleanly merged in."""
        ...

    async def merge(
        self, pull: PullRequest, inspection: Inspection
    ) -> Merged | BaseMoved | Obstructed | Unready | Enqueued:
        """Land exactly what was inspected."""
        ...
