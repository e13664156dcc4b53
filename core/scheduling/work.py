"""Work: one mergeable piece, whatever it was read from."""

import re
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict

_NUMBER = re.compile(r"(?:0|[1-9][0-9]{0,3})(?:\.(?:0|[1-9][0-9]{0,3})){0,4}[a-h]?")


def is_number(number: str) -> bool:
    """Otherwise the phase goes by an id from its file, such as `US-001`."""
    return _NUMBER.fullmatch(number) is not None


def phase_name(number: str) -> str:
    """As people say it: `P3`, or `US-001`."""
    return f"P{number}" if is_number(number) else number


@dataclass(frozen=True)
class PhaseRef:
    """A phase of a plan, whose path starts at the repository's root. Or a ticket, by its origin and key."""

    plan: str
    number: str

    def seen_from(self, plan: str) -> str:
        """The phase's name, with its plan if that is another, and is not named after it."""
        is_plain = self.plan == plan or f"/{self.number} - ".casefold() in self.plan.casefold()
        return phase_name(self.number) + ("" if is_plain else f" of {self.plan}")


class PlanPrint(BaseModel, frozen=True):
    """Enough to tell an edit of a plan from another plan in the same file."""

    title: str
    size: int
    """How many pairs of words its phases have."""
    sample: str


class Work(BaseModel):
    model_config = ConfigDict(frozen=True)

    key: str
    """Names the work within its board, and survives edits to other rows and to titles."""
    lane: str
    home: str | None = None
    """The lane that its row names, where work below it had that and it got a further one."""
    title: str
    """As people say it: `P1 Index`."""
    plan: str
    phases: tuple[str, ...]
    fingerprints: tuple[str, ...] | None = None
    """Of each phase as its agent was given it. None until then."""
    plan_print: PlanPrint | None = None
    """Of its whole plan at that time."""
    needs: tuple[PhaseRef, ...] = ()
    """What must be merged first. Never one of the work's own phases."""
    states_needs: bool = False
    """Its plan's table says what each of its phases depends on."""
    has_subtasks: bool = False
    """They are work of their own, and may leave nothing for this to build."""
    met: tuple[PhaseRef, ...] = ()
    """Of a ticket, the blockers that were done already."""
    gates: tuple[str, ...] = ()
    """Starts-after entries that only a person can settle."""
    writes: tuple[str, ...] = ()
    """Empty when the work may write anywhere."""
    serial: tuple[str, ...] = ()
    port: int | None = None
    model: str | None = None
    model_from: Literal["board", "plan", "entry"] = "plan"
    effort: str | None = None
    profile: str | None = None
    labels: tuple[str, ...] = ()
    ticket: str | None = None
    """The id of its task, or the key of its ticket. Such work has no plan and no phases."""
    origin: str = ""
    where: str = ""
    """The task's file, or the ticket's URL."""
    pipeline: str | None = None
    off_limits: tuple[str, ...] = ()
    """The task files in its own repository."""
    errand: Literal["revert", "fix", "redo"] | None = None
    """No plan or backlog lists it: `drop`, `redo` or a rejection has asked for it. It has no phases and no ticket."""
    entry: int | None = None
    """The entry of the queue of prompts that it builds. It has no plan and no ticket."""

    @property
    def queue_retry(self) -> str | None:
        """For an entry of the queue, the command that does what `start` does for other work that is not merged."""
        return f"laneherd queue retry {self.entry}" if self.entry else None

    @property
    def row_lane(self) -> str:
        """In which it has its place in the order."""
        return self.home or self.lane

    @property
    def is_correction(self) -> bool:
        """A revert or a fix, which is not counted among the rows of its board."""
        return self.errand in ("revert", "fix")

    @property
    def builds(self) -> frozenset[PhaseRef]:
        if self.ticket:
            return frozenset([PhaseRef(plan=self.origin, number=self.ticket)])
        return frozenset(PhaseRef(plan=self.plan, number=number) for number in self.phases)

    @property
    def builds_on(self) -> frozenset[PhaseRef]:
        return frozenset([*self.needs, *self.met])


class TicketLaunch(BaseModel):
    """What `laneherd launch` has asked for."""

    profile: str | None = None
    over_cap: str | None = None
    """Why it need not wait for a free lane."""
