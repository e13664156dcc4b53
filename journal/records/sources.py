"""Sources and their entries."""

from ...core.sources.source_news import Marks
from .base import Record


class SourceRecord(Record):
    id: str
    project: str
    name: str
    file: str
    every: float
    version: str = ""
    """A digest of what its file says."""
    removed: bool = False
    """Its entries stay, since a file also vanishes for a while when a branch is switched."""
    due: bool = True
    identity: str | None = None
    """A digest of what its ids mean. None before the baseline."""
    read: float | None = None
    """When it was last read whole."""
    entries: int = 0
    failing_since: float | None = None
    problem: str | None = None
    not_before: float = 0
    """What the service's `Retry-After` asks for."""


class EntryRecord(Record):
    id: str
    source: str
    key: str
    """Its `id` in the source."""
    marks: Marks
    updated: str
    """A digest of its `updated_at`."""
    earlier: str | None = None
    """The same before its latest change."""
    left: float | None = None
    """Since when the source has not listed it."""
