"""Work: one mergeable piece, whatever it was read from."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict


@dataclass(frozen=True)
class PhaseRef:
    """A phase of a plan. Paths are relative to the repository's root."""

    plan: str
    number: str


class Work(BaseModel):
    model_config = ConfigDict(frozen=True)

    key: str
    """Names the work within its board, and survives edits to other rows and to titles."""
    lane: str
    title: str
    """As people say it: `P1 Index`."""
    plan: str
    phases: tuple[str, ...]
    needs: tuple[PhaseRef, ...] = ()
    """What must be merged first. Never one of the work's own phases."""
    gates: tuple[str, ...] = ()
    """Starts-after entries that only a person can settle."""
    writes: tuple[str, ...] = ()
    """Empty when the work may write anywhere."""
    serial: tuple[str, ...] = ()
    port: int | None = None
    model: str | None = None
    model_from: Literal["board", "plan"] = "plan"
    profile: str | None = None
    labels: tuple[str, ...] = ()

    @property
    def builds(self) -> frozenset[PhaseRef]:
        return frozenset(PhaseRef(plan=self.plan, number=number) for number in self.phases)
