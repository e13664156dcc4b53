"""The whole herd at one moment."""

from pydantic import BaseModel

from ...journal.work_status import LaneState
from .forge import HoldView
from .runs import RunView
from .status import BoardView, LaneView, RequestView

STATES: tuple[LaneState, ...] = ("blocked", "failed", "parked", "merging", "working", "waiting", "done")
"""What needs the owner most comes first."""


class PlacedBoard(BoardView):
    id: int
    kind: str
    root: str
    base_ref: str

    @property
    def by_urgency(self) -> list[LaneView]:
        return sorted(self.lanes, key=lambda lane: STATES.index(lane.state))


class Herd(BaseModel):
    requests: list[RequestView] = []
    """Decisions before notices, and the oldest first."""
    boards: list[PlacedBoard] = []
    runs: list[RunView] = []
    """Those outside boards."""
    holds: list[HoldView] = []
    stale: list[str] = []
    """What cannot be read at present, so that what is shown of it may be old."""
