"""Hosts, their clones of projects, and leases."""

from .base import Record

SOLE_HOST = "(local)"
"""The name of a machine whose journal is its own. No host that joins can have it.

It is not the machine's hostname, so the journal outlasts a change of that, and may be restored or copied elsewhere.
"""


class HostRecord(Record):
    """One that has joined a shared journal."""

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
    """By path, its name and its lane's board. None before the first look."""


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
    epoch: int
