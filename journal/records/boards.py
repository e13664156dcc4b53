"""Projects, boards, lanes and work."""

from typing import Any, Literal

from ...core.checks.flags import Flag
from ...core.checks.result import Check
from ...core.forge.pulls import base_ref
from ...core.reasons import Reason
from ...core.scheduling.sorting import Sorting
from ...core.scheduling.stacks import MAX_STACK, Layer
from ...core.scheduling.work import TicketLaunch, Work
from .base import Record

WorkState = Literal["waiting", "started", "merged", "undone", "dropped", "failed", "abandoned", "removed"]
"""Work is `undone` when it was merged, and has left the base branch since. It is `dropped` when the owner does not
want it: only `laneherd redo` builds it again."""
CURRENT: tuple[WorkState, ...] = ("waiting", "started", "merged", "undone", "dropped", "failed", "abandoned")
UNMERGED: tuple[WorkState, ...] = tuple(state for state in CURRENT if state != "merged")
_LANDED = ("merged", "ticked", "unchanged")
OFF_THE_BOARD = -1
"""The position of work that is running and whose row was removed."""


class ProjectRecord(Record):
    id: str
    name: str
    root: str
    """On its scheduling host."""
    host: str | None = None
    """The one that schedules its boards and merges. None while it has only workers."""
    origin: str | None = None
    """By which the hosts of a shared journal know their clones for the same project."""
    queue_paused: bool = False
    """No entry of its queue of prompts starts."""


class BoardRecord(Record):
    id: int = 0
    project: str
    name: str
    path: str
    """Empty for the one that holds outside work for `base`, and never runs."""
    base: str
    state: Literal["running", "stopped", "done", "failed"] = "running"
    problem: str | None = None
    """Why its files cannot be read at present."""
    hold: str | None = None
    """Why none of its lanes may merge at present."""
    started_with: str | None = None
    """The key of the plan work that the owner's `start` covered."""
    round: int = 0
    """Counts the calls of `start`. Each asks again what was refused before."""
    due: bool = True
    files: tuple[str, ...] = ()
    hosted: bool = False
    """Its work goes to the project's hosted forge."""
    forked: bool = False
    """`origin` is a fork, and `base` is a branch of its upstream."""
    target: str | None = None
    """With `start --into`, the real base branch. `base` is then the integration branch."""
    kind: Literal["plan", "goal", "tracker", "queue"] = "plan"
    has_own_base: bool = False
    """Its real base branch is not the config's, but that of `start --base` or of its plan."""
    red_base: bool = False
    """Its work is to mend checks that fail on the base branch."""
    proof: str | None = None
    """The run that has to prove the base branch before more work starts."""
    night: float | None = None
    """When it was started with `--night`, unless it has been started without that since."""
    taking_out: bool = False
    """Some of its merged work has to be taken off the branch, before anything else starts or merges."""
    asked_only: bool = False
    """It had ended, and runs only for what `drop`, `redo` or a rejection has asked."""
    ended: float = 0
    """When it last became done or failed."""

    @property
    def base_ref(self) -> str:
        return base_ref(self.base, self.hosted, self.forked)

    def stack_limit(self, configured: int) -> int:
        """The entries of a slot always build on one another, or one approval would hold up the night."""
        return MAX_STACK if self.kind == "queue" else configured


class LaneRecord(Record):
    id: int = 0
    board: int
    name: str
    host: str
    port: int
    worktree: str | None = None
    note: str | None = None
    dev: str | None = None
    """The directory of its dev server's child."""


class WorkRecord(Record):
    id: int = 0
    board: int
    key: str
    lane: int | None = None
    """None for the work that brings the plan itself to the base branch, and for outside work."""
    outside: Literal["named", "integration"] | None = None
    """A branch that no lane owns: one that `laneherd merge` has named, or a board's integration branch."""
    pinned: str | None = None
    """Of outside work, the head that it had when it was named."""
    position: int = 0
    definition: Work
    state: WorkState = "waiting"
    reason: Reason = Reason()
    ready: bool = False
    """It waits for nothing but a free lane."""
    ready_at: float | None = None
    """Since when nothing else has kept it from starting."""
    run: str | None = None
    brief: str = ""
    message: str = ""
    facts: dict[str, Any] = {}
    """What the templates of the house rules see."""
    carries: str | None = None
    """The commit with a plan that was not on the base branch when the work started."""
    below: tuple[int, ...] = ()
    """The work that it is stacked on directly: its prerequisites that were not merged when it started."""
    taken_in: tuple[Layer, ...] = ()
    """The unmerged work that `start` was made of, however far below, as it was then. The lowest comes first."""
    green: Layer | None = None
    """What other work may stand on: it is handed in and has passed, and no step has failed since."""
    start: str | None = None
    """Its footing: the base branch, with the plan that it carries and the work that it has taken in."""
    branch: str | None = None
    worktree: str | None = None
    verified: str | None = None
    """The commit that `lane.verify` passed last, unless the agent has had a turn since."""
    head: str | None = None
    """The commit that was published last."""
    checks: tuple[Check, ...] = ()
    red: tuple[Check, ...] = ()
    """The project's commands that failed when they last ran on it."""
    flags: tuple[Flag, ...] = ()
    flags_of: str | None = None
    """The commit that the flags are of."""
    merged_as: str | None = None
    merged_into: str | None = None
    """The branch that has `merged_as`. Its board may have gone on to another."""
    dropped: tuple[str, ...] = ()
    """Commits that have left the base branch since the work began. None of them lands through it unasked."""
    digest: str | None = None
    """Of its phases as the base branch had them after the merge."""
    launch: TicketLaunch | None = None
    moved_from: str | None = None
    """The host on which it began, until its branch has been taken up elsewhere."""
    sorting: Sorting | None = None

    @property
    def is_leaving(self) -> bool:
        """It is dropped or redone as soon as it is off its branch."""
        return self.state == "merged" and self.sorting is not None and self.sorting.leaving

    @property
    def is_reverted_by_hand(self) -> bool:
        return self.state == "dropped" and self.sorting is not None and self.sorting.by_hand

    @property
    def is_cut_out(self) -> bool:
        """It is dropped, and its integration branch was rebuilt without it."""
        return self.state == "dropped" and self.sorting is not None and self.sorting.rebuilt is not None

    @property
    def has_landed(self) -> bool:
        """It is merged, or it was when it left its board."""
        return self.state == "merged" or (self.state == "removed" and self.reason.code in _LANDED)

    @property
    def is_plan(self) -> bool:
        return self.lane is None and self.outside is None

    @property
    def label(self) -> str:
        """What reports call it beside its pull request's number."""
        return f"branch {self.branch}" if self.outside else self.definition.lane or "the plan"
