"""The tables that only a shared journal fills."""

from .base import Record


class HostRecord(Record):
    name: str
    home: str
    """Tells one engine's state from that of another with the same name."""
    beats: int = 0
    """Counted and not timed, so that no two clocks have to agree."""
    lost: float | None = None


class CloneRecord(Record):
    """A project's checkout on one host."""

    id: str
    project: str
    host: str
    root: str
    takes: bool = False
    """The host is given lanes of the project."""
    worktrees: dict[str, tuple[str, int | None]] | None = None
    """As in `WatchRecord`."""


class SettingsRecord(Record):
    """A project's `.laneherd/` as its scheduling host has it."""

    id: str
    """The project's."""
    digest: str
    files: dict[str, str]
    """By path, in base64."""


class LeaseRecord(Record):
    name: str
    holder: str | None
    host: str
    epoch: int
