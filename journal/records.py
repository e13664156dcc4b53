"""One model per table. Times are seconds since 1970. A `host` that is None is the only one that there is."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from ..core.budget import Budget
from ..core.callers import RequestKind
from ..core.checks import Check
from ..core.context_fill import Reading
from ..core.news import Told
from ..core.outcomes import Failure
from ..core.pulls import Branch, Pull, Remark, Site, base_ref
from ..core.routing import Choice
from ..core.text import one_line
from ..core.triggers import Trigger
from ..core.work import Launch, Work

RunState = Literal["running", "waiting", "parked", "paused", "completed", "failed", "cancelled"]
Activity = Literal["working", "waiting", "merging"]
LIVE: tuple[RunState, ...] = ("running", "waiting", "parked", "paused")
OFF_THE_BOARD = -1
"""The position of work that is running and whose row was removed."""


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class ProjectRecord(Record):
    id: str
    name: str
    root: str
    """On its scheduling host."""
    host: str | None = None
    """The one that schedules its boards and merges. In a shared journal, None until one has claimed that."""
    origin: str | None = None
    """By which the hosts of a shared journal know their clones for the same project."""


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
    target: str | None = None
    """With `start --into`, the real base branch. `base` is then the integration branch."""
    kind: Literal["plan", "goal", "tracker"] = "plan"

    @property
    def base_ref(self) -> str:
        return base_ref(self.base, self.hosted)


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
    state: Literal["waiting", "started", "merged", "undone", "failed", "abandoned", "removed"] = "waiting"
    """Work is `undone` when it was merged, and has left the base branch since."""
    reason: str = ""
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
    start: str | None = None
    branch: str | None = None
    worktree: str | None = None
    verified: str | None = None
    """The commit that `lane.verify` passed last, unless the agent has had a turn since."""
    head: str | None = None
    """The commit that was published last."""
    checks: tuple[Check, ...] = ()
    red: tuple[Check, ...] = ()
    """The project's commands that failed when they last ran on it."""
    merged_as: str | None = None
    merged_into: str | None = None
    """The branch that has `merged_as`. Its board may have gone on to another."""
    dropped: tuple[str, ...] = ()
    """Commits that have left the base branch since the work began. None of them lands through it unasked."""
    digest: str | None = None
    """Of its phases as the base branch had them after the merge."""
    launch: Launch | None = None
    moved_from: str | None = None
    """The host on which it began, until its branch has been taken up elsewhere."""

    @property
    def is_plan(self) -> bool:
        return self.lane is None and self.outside is None

    @property
    def label(self) -> str:
        """What reports call it beside its pull request's number."""
        return f"branch {self.branch}" if self.outside else self.definition.lane or "the plan"


class RunRecord(Record):
    id: str
    project: str
    board: int | None = None
    work: int | None = None
    name: str
    pipeline: str
    source: str
    """The name or path from which the pipeline is loaded again."""
    revision: int = 0
    """Counts the reloads of its definition."""
    inputs: dict[str, Any] = {}
    agent: str | None = None
    """The spawned agent that it gives a turn."""
    trigger: str | None = None
    event: int | None = None
    depth: int = 0
    """How many runs in a row were started by an event of the one before."""
    state: RunState = "running"
    activity: Activity = "working"
    reason: str = "starting"
    wakes: int = 0
    """Counts what has happened for it. A wait that began at a lower count has to look again."""
    wake_at: float | None = None
    paused: bool = False
    cancels: int = 0
    """Counted, since `finally` runs after one and is ended by the next."""
    hurried: bool = False
    """The pause or cancel also interrupts what is in flight."""
    skips: tuple[str, ...] = ()
    archived: bool = False
    untidy: bool = False
    """It has ended, and has yet to clean up."""
    flow_run: str | None = None
    form: str | None = None
    """The key of the form with which its flow run is suspended."""
    outputs: dict[str, Any] = {}
    origins: tuple[str, ...] = ()
    """Of the failure that ended it."""
    host: str | None = None
    started: float
    ended: float | None = None

    @property
    def lineage(self) -> str:
        """What its budget and its worktrees belong to. A spawned agent keeps them from one run to the next."""
        return self.agent or self.id


class DefinitionRecord(Record):
    id: str
    """The run's."""
    value: dict[str, Any]


class StepRecord(Record):
    id: int = 0
    run: str
    key: str
    label: str
    is_leaf: bool
    state: Literal["started", "succeeded", "failed", "stopped"] = "started"
    result: dict[str, Any] = {}
    reopened: int = 0
    started: float
    ended: float | None = None


class AgentRecord(Record):
    id: str
    """Its lane or run, its slot and its profile; or where it came from and an id there."""
    project: str
    name: str
    origin: Literal["pipeline", "spawned", "found", "coordinator"] = "pipeline"
    lane: int | None = None
    """If it works in that lane's own worktree."""
    run: str | None = None
    """The latest in which it has had a turn."""
    step: str | None = None
    """The key of the step that it is busy with."""
    kind: str
    choice: Choice | None = None
    directory: str
    session: str | None = None
    forks: bool = False
    """`session` is another agent's, of which its first turn makes a copy."""
    turn: str | None = None
    """The directory of its latest turn's child."""
    pane: str | None = None
    """Of one that was found."""
    reason: str = ""
    """Why it was closed. Of one that was found, its state."""
    message: str | None = None
    answered_by: str | None = None
    tokens: int = 0
    cost: float = 0
    """In US dollars, as far as the agent says."""
    context: Reading | None = None
    interrupted: bool = False
    """It gets no further turn until a message or `resume`."""
    typed: float = 0
    """When a person last typed into its pane."""
    taken_over: bool = False
    attached: tuple[int, float] | None = None
    """The pid and birth time of the `attach` that has its session."""
    depth: int = 1
    parent: str | None = None
    """The run that spawned it."""
    spawner: str | None = None
    """The agent of that run that did."""
    withheld: tuple[str, ...] = ()
    """The secrets that the pipelines above it name, and so keep from their children."""
    started: float
    closed: float | None = None
    untidy: bool = False
    """It is closed, and its process, pane or worktree has yet to go."""
    host: str | None = None

    @property
    def terminal(self) -> str:
        return self.choice.profile.terminal if self.choice else "herdr" if self.pane else "headless"

    @property
    def held(self) -> bool:
        """By a person."""
        return self.taken_over or self.attached is not None


class MessageRecord(Record):
    id: int = 0
    agent: str
    text: str
    sender: str
    state: Literal["queued", "delivered", "undelivered"] = "queued"
    turn: str | None = None
    """The latest whose prompt held it."""


class LimitRecord(Record):
    """A usage limit that a project's profile has met."""

    id: str
    until: float


class BudgetRecord(Record):
    id: str
    """A run's id or a spawned agent's, or `board:` and a board's."""
    budget: Budget
    until: float | None = None
    since: float
    turns: int = 0
    tokens: int = 0
    round: int = 0


class AlarmRecord(Record):
    """A wake-up that an agent has asked for."""

    id: int = 0
    run: str
    step: str
    slot: str
    prompt: str
    at: float
    state: Literal["pending", "fired", "cancelled", "stopped"] = "pending"
    reason: str = ""


class TriggerRecord(Record):
    id: str
    project: str
    pipeline: str
    name: str
    trigger: Trigger
    since: float
    fired: float = 0
    seq: int
    """The last event that it has seen."""


class QueuedRecord(Record):
    id: int = 0
    project: str
    position: int
    slot: str
    prompt: str
    profile: str | None = None
    barrier: bool = False
    state: Literal["pending", "running", "done", "failed", "removed"] = "pending"
    run: str | None = None
    step: str | None = None
    result: str = ""


class MemoRecord(Record):
    id: int = 0
    run: str
    key: str
    value: Any = None


class ChildRecord(Record):
    id: int = 0
    run: str
    key: str
    host: str
    directory: str


class RequestRecord(Record):
    id: int = 0
    key: str
    """Raising the same key again finds the same request."""
    project: str
    board: int | None = None
    lane: str | None = None
    run: str | None = None
    work: int | None = None
    kind: RequestKind
    # fmt: off
    topic: Literal[
        "publish", "merge", "unchanged", "gate", "ask", "dialog", "screen", "step", "checkout", "pipeline", "budget",
        "notice", "plan", "goal", "check", "base", "settings",
    ]
    # fmt: on
    text: str
    head: str | None = None
    fork: str | None = None
    """The change that it shows is the diff from this commit to `head`."""
    options: tuple[str, ...] = ()
    rule: str | None = None
    """What `approve --always` adds to the config."""
    state: Literal["open", "approved", "rejected", "answered", "acknowledged", "withdrawn"] = "open"
    answer: str = ""
    decided_by: str | None = None
    relay: str | None = None
    route: str | None = None
    """By which way the decision came."""
    delegation: int | None = None
    """Under which a coordinator decided."""
    escalation: str | None = None
    """Why only the owner may decide it."""
    attachments: tuple[str, ...] = ()
    """URLs, and copies of files in laneherd's home."""
    paths: tuple[str, ...] = ()
    """Of an approval of a commit: the files that it changes."""
    recorded: bool = False
    """The answer is in the plan's Decisions table."""
    delivered: bool = False
    """The agent that asked has the answer."""
    opened: float = 0
    reminded: int = 0
    """How many of its reminders are past."""
    closed: float | None = None

    @property
    def noun(self) -> str:
        return "notice" if self.kind == "notice" else "request"

    @property
    def gist(self) -> str:
        return one_line(self.text.partition("\n")[0])


class MergeRecord(Record):
    id: int = 0
    key: str
    project: str
    run: str
    work: int
    head: str
    state: Literal["queued", "held", "merged", "refused", "withdrawn"] = "queued"
    reason: str | None = None
    """Why it is held."""
    enqueued: bool = False
    """It has been put into the forge's own merge queue."""
    number: int | None = None
    """Of the pull request that was put there, which the work may have let go of since."""
    failure: Failure | None = None


class HoldRecord(Record):
    id: int = 0
    project: str
    reason: str
    by: str
    cause: str | None = None
    """The deploy or smoke test that placed it, and whose next success lifts it."""
    fixes: tuple[int, ...] = ()
    """The work that may pass it."""
    since: float
    cleared: float | None = None


class DelegationRecord(Record):
    id: int = 0
    project: str
    coordinator: str
    scope: dict[str, Any]
    granted: float
    expires: float
    revoked: float | None = None


class LongJobRecord(Record):
    id: int = 0
    project: str
    name: str
    run: str | None = None
    """Whose agent started it."""
    step: str | None = None
    """The one that waits for it."""
    by: str
    command: tuple[str, ...]
    cwd: str
    state: Literal["running", "succeeded", "failed", "stopped", "lost"] = "running"
    exit_code: int | None = None
    progress: tuple[int, int] | None = None
    offset: int = 0
    """How much of its output has been searched for progress."""
    moved: float
    """When its progress last changed."""
    stall_after: float
    stalled: bool = False
    delivered: bool = False
    """The agent that started it has heard how it ended."""
    host: str | None = None
    started: float
    ended: float | None = None


class WatchRecord(Record):
    """What the watcher knows of a project, beside its pull requests."""

    id: str
    """The project's."""
    site: Site | None = None
    """None for the local forge."""
    due: bool = False
    every: float | None = None
    """The pace of its schedule."""
    down_since: float | None = None
    account: str = ""
    mark: Any = None
    bases: dict[str, Branch] = {}
    moved: float = 0
    """When a base branch was last seen to move."""
    deploys: tuple[str, ...] | None = None
    """The ids of the latest deploy runs that have ended. None before the first look."""
    deploys_of: str = ""
    """The settings under which they were read."""
    worktrees: dict[str, tuple[str, int | None]] | None = None
    """By path, its name and its lane's board. None before the first look."""


class Owed(Record):
    """Feedback that has gone to the agent, and has yet to be answered on the forge."""

    remark: Remark
    number: int
    """What the prompt called it."""
    head: str
    after: int
    """The last step before the repair."""


class PullRecord(Record):
    id: int = 0
    project: str
    number: int
    work: int | None = None
    """None for one of the owner's that belongs to no lane."""
    state: Literal["open", "merged", "closed"] = "open"
    shown: Pull
    """As the watcher last read it."""
    told: Told = Told()
    head: str | None = None
    """What the lane pushed last."""
    pushed: float = 0
    touched: float = 0
    """When the lane last changed it."""
    stale: bool = False
    """The lane has changed it since the watcher's last read began."""
    stirred: float = 0
    """When feedback last arrived."""
    feedback: int = 0
    """How much was reported for the present head."""
    handed: dict[str, str] = {}
    """By a remark's id, the digest of what the agent was given."""
    owed: tuple[Owed, ...] = ()


class ProbeRecord(Record):
    """A preview or a deploy, from its first sighting until it is known to work or not."""

    id: int = 0
    project: str
    kind: Literal["preview", "deploy", "smoke"]
    work: int | None = None
    label: str
    """What reports call it."""
    commit: str
    target: str = ""
    url: str = ""
    state: Literal["checking", "passed", "failed", "dropped"] = "checking"
    reason: str = ""
    since: float = 0


class GreenRecord(Record):
    """The project's commands passed on a tree. The id is a hash of both."""

    id: str
    checks: tuple[Check, ...]


class EventRecord(Record):
    seq: int = 0
    time: float
    project: str
    board: int | None = None
    lane: str | None = None
    run: str | None = None
    kind: str
    text: str
    data: Any = None
    wakes: bool = False
    request: int | None = None
    """The request or notice that it puts before someone."""
    unlisted: bool = False
    """No report shows it. It still starts pipelines, and goes to whom it is addressed."""


class CursorRecord(Record):
    id: str
    seq: int


class LeaseRecord(Record):
    name: str
    holder: str | None
    host: str
    epoch: int


class CallerRecord(Record):
    token: str
    """Its SHA-256."""
    kind: Literal["lane"] = "lane"
    name: str


class PassRecord(Record):
    """A sign-in link, or the browser that has used one."""

    id: str
    """The SHA-256 of its secret."""
    kind: Literal["link", "browser"]
    expires: float
