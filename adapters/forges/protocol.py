"""What the engine asks of every forge."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

from ...core.checks import Check
from ..merging import Change

Checker = Callable[[str], Awaitable[tuple[Check, ...]]]
"""Runs the project's commands on a commit."""


@dataclass(frozen=True)
class PullRequest:
    change: Change
    branch: str
    base: str
    message: str
    brings_plan: bool = False
    """The commit that the work started from has yet to reach the base branch, so it is part of this change."""


@dataclass(frozen=True)
class Inspection:
    base_tip: str
    tree: str
    """What the base branch would hold after the merge."""
    conflicts: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()


@dataclass(frozen=True)
class Merged:
    commit: str


@dataclass(frozen=True)
class BaseMoved:
    pass


@dataclass(frozen=True)
class Obstructed:
    reason: str


class Forge(Protocol):
    async def head(self, pull: PullRequest) -> str | None:
        """Where the pull request's branch is now."""

    async def merged_as(self, pull: PullRequest) -> str | None:
        """The commit that merged the head, whoever made it."""

    async def inspect(self, pull: PullRequest) -> Inspection:
        """Wait for the checks on the head, merged with the base branch as it is now."""
        ...

    async def covers(self, approved: str, pull: PullRequest) -> bool:
        """Whether the head is the approved commit, or that commit with the base cleanly merged in."""
        ...

    async def merge(self, pull: PullRequest, inspection: Inspection) -> Merged | BaseMoved | Obstructed:
        """Land exactly what was inspected."""
        ...
