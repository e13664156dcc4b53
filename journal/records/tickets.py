"""The models of the tables of goals and tracker boards."""

from typing import Literal

from ...core.tickets.status_updates import Posting
from .base import Record


class Closing(Record):
    """What a goal's file is told when its run ends."""

    state: str
    note: str


class BacklogRecord(Record):
    id: int
    """Its board's."""
    root: str | None = None
    """The planning root of a goal."""
    goal: str | None = None
    launched_only: bool = False
    """It takes nothing but what `launch` names."""
    retry_at: float | None = None
    """When something is written back that could not be so far."""
    unreachable: float | None = None
    """Since when."""
    unshared: tuple[str, ...] = ()
    """The files that may have edits of ours that are not committed or pushed."""
    closing: Closing | None = None


class ClaimRecord(Record):
    id: int
    """Its work's."""
    board: int
    commit: str
    held: bool = True
    """Its ref may exist."""
    begun: bool = False
    """Work has started under it."""
    ending: Literal["released", "cancelled"] | None = None
    reason: str = ""
    ended: float = 0
    told: Posting | None = None
    refused: Posting | None = None
    retry_at: float | None = None
    """When that is tried again."""
    was_started: bool = False
    """The ticket has been seen with such a status."""
    doubt: str | None = None
    """Why its merge asks, whatever the policy."""
