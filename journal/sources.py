"""What is known of each source. Its entries and the events about them commit together."""

from collections.abc import Sequence

from ..core.hashes import short_hash
from ..core.sources.source_file import Filled
from ..core.sources.source_news import Entry, EntryNews, Judge, as_text
from .db.conditions import IS_SET
from .db.transaction import Transaction
from .events import Subject, emit
from .records.sources import EntryRecord, SourceRecord

REMEMBERED = 100_000
"""Entries for each source. Those that it has not listed for longest are forgotten first."""


def source_id(project: str, name: str) -> str:
    return f"{project}/{name}"


def identity_of(filled: Filled) -> str:
    return short_hash(repr([filled.source.recipe, filled.source.fields["id"], filled.scope]))


def wake_failing_sources(tx: Transaction, project: str) -> None:
    for source in tx.sources.all(project=project, removed=False, failing_since=IS_SET):
        tx.sources.update(source.id, due=True)


def record_read(
    tx: Transaction, id: str, filled: Filled, entries: Sequence[Entry], unchanged: Sequence[str], origin: str
) -> tuple[list[EntryNews], bool]:
    """Also whether an entry was passed over, and has to be read again."""
    record = tx.sources.get(id)
    is_baseline = record.identity != identity_of(filled)
    if is_baseline:
        tx.entries.delete(source=id)
    listed = {*unchanged, *(entry["id"] for entry in entries)}
    found, doubted = _compare(tx, id, Judge(filled.source), entries, listed)
    tx.sources.update(
        id, identity=identity_of(filled), read=tx.now, entries=len(listed), failing_since=None, problem=None
    )
    if record.failing_since is not None:
        text = f"source {record.name} works again"
        emit(tx, Subject(record.project), "source.back", text, data={"source": record.name})
    if is_baseline:
        return [], False
    _tell(tx, record, filled, found, origin)
    return found, doubted


def record_failure(tx: Transaction, id: str, told: str, problem: str, wait: float = 0) -> None:
    """One event for a streak."""
    record = tx.sources.get(id)
    if record.failing_since is None:
        text = f"source {record.name} failed: {told}"
        emit(tx, Subject(record.project), "source.failed", text, wakes=True, data={"source": record.name})
    tx.sources.update(id, failing_since=record.failing_since or tx.now, problem=problem, not_before=tx.now + wait)


def _compare(
    tx: Transaction, id: str, judge: Judge, entries: Sequence[Entry], listed: set[str]
) -> tuple[list[EntryNews], bool]:
    before = {known.key: known for known in tx.entries.all(source=id)}
    after, found, doubted = dict(before), list[EntryNews](), False
    for entry in entries:
        key, marks, updated = entry["id"], judge.marks(entry), short_hash(as_text(entry["updated_at"]))
        known = before.get(key)
        if known and updated == known.earlier:
            # A search index that lags shows the version before once more. If it stays, it is believed.
            after[key], doubted = known.model_copy(update={"earlier": None}), True
            continue
        if news := judge.news(entry, known and known.marks, marks):
            found.append(news)
        if known is None or (known.marks, known.updated) != (marks, updated):
            earlier = known.updated if known and known.updated != updated else None
            after[key] = EntryRecord(
                id=f"{id}/{key}", source=id, key=key, marks=marks, updated=updated, earlier=earlier
            )
    for key, known in after.items():
        if (key in listed) != (known.left is None):
            after[key] = known.model_copy(update={"left": None if key in listed else tx.now})
    tx.entries.put_all([known for key, known in after.items() if known is not before.get(key)])
    gone = sorted((known for known in after.values() if known.left), key=lambda known: known.left or 0)
    for known in gone[: max(0, len(after) - REMEMBERED)]:
        tx.entries.delete(id=known.id)
    return found, doubted


def _tell(tx: Transaction, record: SourceRecord, filled: Filled, found: Sequence[EntryNews], origin: str) -> None:
    """Past the report's limit there is still an event for each, since each may have to start a pipeline."""
    source, judge = filled.source, Judge(filled.source)
    about = Subject(record.project, lane=source.lane)
    for index, news in enumerate(found):
        text, data = judge.told(record.name, news, origin)
        emit(tx, about, news.kind, text, wakes=True, data=data, unlisted=index >= source.report_limit)
    if (more := len(found) - source.report_limit) > 0:
        data = {"source": record.name, "count": more}
        emit(tx, about, "source.more", f"source {record.name} +{more} more", wakes=True, data=data)
