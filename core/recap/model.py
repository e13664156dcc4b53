"""A board's recap. The field names are those of `laneherd recap --json`, where None is always "unknown" or "none"."""

from typing import Literal

from pydantic import BaseModel

from ..checks.flags import Flag
from ..checks.reviews import ReviewFinding
from ..merge.ask_when import Ruling
from ..scheduling.spending import BoardSpending

RecapState = Literal[
    "merged", "unchanged", "ticked",
    "waiting", "working", "blocked", "parked", "merging",
    "set aside", "left out", "dropped", "failed", "abandoned", "undone",
]  # fmt: skip
BUILT: tuple[RecapState, ...] = ("merged", "unchanged", "ticked")
UNDER_WAY: tuple[RecapState, ...] = ("waiting", "working", "blocked", "parked", "merging")


class Assumption(BaseModel):
    request: str
    question: str
    chosen: str | None
    """None if its agent has not said."""


class VettedAnswer(BaseModel):
    """What an agent has answered in the owner's place."""

    request: str
    question: str
    answer: str
    """With the passage that it cites."""


class Denial(BaseModel):
    permission: str
    times: int


class RecapFinding(ReviewFinding):
    stands: bool
    """False for a finding on a version that has been repaired since."""


class RecapRepair(BaseModel):
    cause: str


class PassedTests(BaseModel):
    """How many tests one of the project's commands has passed, without the work and with it."""

    name: str
    before: int | None = None
    after: int | None = None
    at_first_merge: bool = False
    """The work has been moved since, as by a drop, and nothing has counted the tests where it is now."""
    in_its_lane: bool = False
    """It has landed in a batch, where nothing counts the tests between two commits."""


class CommitRange(BaseModel):
    """`git diff START END` shows the work."""

    start: str
    end: str


class ChangeSize(BaseModel):
    files: int
    added: int
    removed: int


class OtherCommit(BaseModel):
    """A commit on the integration branch that belongs to none of its work, such as one of the owner's."""

    id: str
    author: str
    subject: str
    size: ChangeSize


class WorkRecap(BaseModel):
    id: int
    board_id: int
    """Another board's, where two have merged into one integration branch."""
    name: str
    """What `drop` and `redo` take: a phase, or a ticket's key."""
    title: str
    lane: str
    state: RecapState
    reason: str = ""
    look: list[str] = []
    """Why it needs a look, the gravest first."""
    message: str = ""
    """Its agent's closing words."""
    later_messages: list[str] = []
    """Those after each repair."""
    hints: list[str] = []
    """What the owner has asked for, with `redo` or in a rejection. A pull request does not show them."""
    is_leaving: bool = False
    """It is merged, and a `drop` or a `redo` has yet to take it off its branch."""
    is_correction: bool = False
    """A revert, or the changes that a rejection has asked for."""
    flags: list[Flag] = []
    ruling: Ruling | None = None
    """The last verdict on the rules of `ask_when`."""
    assumptions: list[Assumption] = []
    vetted: list[VettedAnswer] = []
    denied: list[Denial] = []
    findings: list[RecapFinding] | None = None
    """None if no reviewer has judged it, or that is pruned."""
    repairs: list[RecapRepair] | None = []
    """None once its history is pruned."""
    tests: list[PassedTests] = []
    commits: CommitRange | None = None
    """What it has added to the board's branch, or had before it was dropped, or else what its own branch holds."""
    size: ChangeSize | None = None
    order: int = 0
    """Its place on the integration branch, or else on the board."""
    seconds: float | None = None
    spending: BoardSpending = BoardSpending(tokens=None, cost=None)
    branch: str | None = None
    run: str | None = None
    request: str | None = None
    """The open one that it waits for."""
    next: str | None = None
    """A command."""

    @property
    def is_built(self) -> bool:
        return self.state in BUILT


class FinalRequest(BaseModel):
    """How far an integration branch is on its way to the base branch."""

    merged: bool = False
    reason: str
    request: str | None = None
    """The open approval."""
    screenshots: str | None = None
    """What the screenshots in that show."""
    url: str | None = None
    """Of its pull request."""
    work: int
    """The id of the work that lands the branch."""


class Recap(BaseModel):
    board: str
    board_id: int
    project: str
    is_night: bool = False
    branch: str
    """What its work is merged into."""
    target: str | None = None
    """The base branch, if `branch` is an integration branch."""
    head: str | None = None
    """Of the integration branch."""
    final: FinalRequest | None = None
    unmet: list[str] = []
    """Where the integration branch is not as the owner has asked, with a drop or a rejection."""
    work: list[WorkRecap]
    """What most needs a look comes first."""
    earlier: int = 0
    """How many rows are left out, since they were done before."""
    flags: list[Flag] = []
    """Those of the integration branch that belong to none of its work."""
    other_commits: list[OtherCommit] = []
    providers: list[str] = []
    """A night's usage limits, outages and lost logins."""
    spending: BoardSpending = BoardSpending()
    """With the attempts that a `redo` has replaced."""
    next: str | None = None

    @property
    def in_order(self) -> list[WorkRecap]:
        """The merged work, as the branch has it."""
        return sorted((each for each in self.work if each.state == "merged"), key=lambda each: each.order)
