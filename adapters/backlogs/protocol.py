"""What the engine asks of a goal or a tracker board. Every method may raise `Unreachable`, or another `Refusal`."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from ...core.scheduling.work import Work
from ...core.tickets.status_updates import Posting
from ...core.tickets.task_files import GoalBudget
from ...core.tickets.ticket import Comment, OpenPull, Ticket
from ..git.claims import Claims


@dataclass(frozen=True)
class TicketList:
    tickets: Mapping[str, Ticket]
    """The board's own, by key, the best first."""
    closed: str | None = None
    """Why nothing more may start."""
    allowance: GoalBudget = field(default_factory=GoalBudget)
    keeps_running: bool = False
    files: tuple[str, ...] = ()
    """Those whose edits matter."""
    remarks: tuple[str, ...] = ()
    """For `start` to say."""


@dataclass
class BacklogSnapshot:
    """One look at a backlog, and at what others are doing about it."""

    time: float
    version: str
    """Of the settings under which it was taken."""
    listed: TicketList
    tickets: dict[str, Ticket | None]
    """Those that are listed, and others that have work. None for one that is gone."""
    claims: dict[str, str]
    pulls: list[OpenPull]


MAX_NOTES = 20


@dataclass(frozen=True)
class Background:
    """What a brief has beside the ticket. All of it is trusted."""

    comments: list[Comment]
    handed_back: dict[str, str]
    """By blocker."""
    goal: str = ""


class Backlog(Protocol):
    @property
    def claims(self) -> Claims: ...

    @property
    def every(self) -> float | None:
        """How long a reading is good. None where reading costs nothing."""
        ...

    @property
    def version(self) -> str:
        """Changes with its settings."""
        ...

    @property
    def writes(self) -> list[str]:
        """What `start` says that it will change."""
        ...

    async def catch_up(self) -> None:
        """With what other machines have shared."""

    async def read(self) -> TicketList: ...

    async def ticket(self, key: str) -> Ticket | None:
        """As it is now, whether or not it is the board's."""
        ...

    def key(self, typed: str) -> str | None:
        """None unless it can be a key here."""
        ...

    def work(self, ticket: Ticket, lane: str | None = None) -> Work:
        """Unless it has a lane already, that is named after it."""
        ...

    async def background(self, ticket: Ticket) -> Background: ...

    def files(self, key: str) -> tuple[str, ...]:
        """Those that `post` edits."""
        ...

    async def post(self, key: str, claim: str, before: Posting | None, after: Posting) -> None:
        """It does no harm twice. A status moves only when the stage does, so one that a person has set stays."""

    async def share(self, files: Collection[str]) -> bool:
        """Commit them, and push where that is ours to do. False while they wait for a pull request."""
        ...
