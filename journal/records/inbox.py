"""Requests, events, chat channels, and who may decide."""

from typing import Any, Literal

from ...core.checks.flags import Flag
from ...core.inbox import night
from ...core.inbox.callers import RequestKind
from ...core.reasons import Code
from ...core.text import one_line
from .base import Record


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
        "notice", "plan", "goal", "check", "base", "settings", "obstacle", "writes", "ask_when",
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
    """Of one that is withdrawn, the words in which everybody was told why."""
    withdrawn_for: Code | None = None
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
    flags: tuple[Flag, ...] = ()
    """And its flags."""
    recorded: bool = False
    """The answer is in the plan's Decisions table."""
    delivered: bool = False
    """The agent that asked has the answer."""
    chosen: str | None = None
    """Of an assumption, what its agent says that it has chosen. Of a vetted question, the answer with its source."""
    opened: float = 0
    reminded: int = 0
    """How many of its reminders are past."""
    closed: float | None = None

    @property
    def noun(self) -> str:
        return "notice" if self.kind == "notice" else "request"

    @property
    def is_assumption(self) -> bool:
        return self.route == night.ROUTE and night.handling_of(self.kind, self.topic) == "assume"

    @property
    def gist(self) -> str:
        return one_line(self.text.partition("\n")[0])


class DelegationRecord(Record):
    id: int = 0
    project: str
    coordinator: str
    scope: dict[str, Any]
    granted: float
    expires: float
    revoked: float | None = None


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


class FeedRecord(Record):
    """Where the listed events of a board end, or those of a project that belong to none. It spares a search of them."""

    id: str
    project: str
    board: int | None = None
    seq: int
    unarchived: bool = True
    """The `report` flow has yet to get that far."""


class CursorRecord(Record):
    id: str
    seq: int
    seen: float = 0
    """When its reader last came, to within a day."""


class CallerRecord(Record):
    token: str
    """Its SHA-256."""
    kind: Literal["lane"] = "lane"
    name: str
    worktree: str | None = None
    """If the programs that have this token run in the sandbox, the one that they are confined to."""


class PassRecord(Record):
    """A sign-in link, or the browser that has used one."""

    id: str
    """The SHA-256 of its secret."""
    kind: Literal["link", "browser"]
    expires: float


class ChannelRecord(Record):
    """Its URL is not written down."""

    id: str
    project: str
    name: str
    seq: int
    """The last event that it has dealt with."""
    attempts: int = 0
    taken: tuple[str, ...] = ()
    """What has arrived of a message that has failed halfway."""
    retry_at: float | None = 0
    """None while it waits for a person."""
    problem: str | None = None
    paused: float | None = None
    kept: tuple[int, ...] = ()
    """The events of its quiet hours, for its next digest."""
    cron: str | None = None
    zone: str = "UTC"
    digested: float
    """Where its next digest begins."""
    due: bool = False
    """For a digest."""
    removed: float | None = None
