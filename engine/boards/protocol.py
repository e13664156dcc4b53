"""What differs between the kinds of board. The board loop and `start` know nothing else of them."""

from collections.abc import Collection, Sequence, Set
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import BaseModel

from ...core.config.model import Config
from ...core.forge.pulls import Site
from ...core.plans.board import Board
from ...core.scheduling.work import PhaseRef, Work
from ...journal.db.transaction import Transaction
from ...journal.leases import Lease
from ...journal.records.boards import BoardRecord, WorkRecord
from .lookup import Chosen
from .scheduler import Limits
from .start_work import Assignment


class PlannedRow(BaseModel):
    lane: str
    work: str
    after: list[str]
    done: bool
    ticket: str | None = None
    skipped: str | None = None
    """Why it would not be taken."""


@dataclass(frozen=True)
class StartPreview:
    """What a board would do if it were started."""

    rows: list[PlannedRow]
    to_do: list[Work]
    facts: Collection[dict[str, Any]]
    """What the templates of the house rules will see."""
    remarks: Collection[str]
    own_files: Collection[str] = ()
    """Those of the checkout that lanes do without, or get though they are not committed."""
    incoming: Collection[str] = ()
    """The files that have to reach the base branch first."""
    writes: Collection[str] = ()
    """What it changes beside the code."""
    merged: Set[PhaseRef] = frozenset()
    """Of a plan, the phases that are done."""
    board: Board | None = None


class LoopKind(Protocol):
    """Made for one pass of the loop, which calls its methods in this order."""

    def looking(self, lease: Lease) -> AbstractAsyncContextManager[object]:
        """Encloses each pass of the loop, also over a board that is not running."""
        ...

    def note_merges(self) -> None:
        """What `read` finds on the base branch has at least the work that is merged by now."""

    async def read(self, lease: Lease, config: Config) -> bool:
        """False when another pass has to come first."""
        ...

    def match(self, tx: Transaction, board: BoardRecord) -> Limits | None:
        """Brings the journal's rows in step with the reading. None when that is out of date."""

    def assign(self, tx: Transaction, work: WorkRecord) -> Assignment | None:
        """For work that the scheduler has chosen. None while it has to be claimed."""

    async def claim(self, lease: Lease, chosen: Sequence[WorkRecord]) -> None: ...

    async def conclude(self, lease: Lease) -> None:
        """Nothing runs, and nothing more can start. Ends the board, unless something has to be written first."""


class BoardKind(LoopKind, Protocol):
    """One that `start` can start, by calling these in order. The queue of prompts opens its board by itself."""

    async def preview(self, chosen: Chosen, site: Site | None, ref: str) -> StartPreview:
        """Reads the board for `start`, and changes nothing. Lanes would begin at `ref`."""
        ...

    def take_up(self, tx: Transaction, board: BoardRecord, anew: bool, launching: bool) -> None:
        """Writes the rows of the preview to the journal. Unless one ticket is launched, what failed waits again."""
