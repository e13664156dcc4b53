"""What agents' turns use."""

from ...core.agents.routing import Choice
from .base import Record


class OpenTurnRecord(Record):
    """A turn's process that has begun, and has yet to be charged."""

    id: str
    host: str
    agent: str
    directory: str
    """Of its child."""
    choice: Choice
    board: int | None
    work: int | None = None
    budgets: tuple[str, ...]


class TallyRecord(Record):
    """All that one profile has used for a board, in one piece of work or outside any. It is never pruned."""

    id: str
    board: int
    work: int | None = None
    profile: str
    """Empty for what was recorded before the journal kept tallies."""
    tokens: int = 0
    cost: float = 0
    unpriced: int = 0
    uncounted: int = 0
