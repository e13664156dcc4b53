"""One transaction on the journal, with typed access to every table."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any, Generic, TypeVar, cast

from pydantic_core import to_jsonable_python
from sqlalchemy import ColumnElement, Connection, Select, Table, bindparam, delete, insert, or_, select, update

from . import records, report_records, schema, ticket_records

R = TypeVar("R", bound=records.Record)
_BATCH = 500
_MARKS = "/#:"


class Rows(Generic[R]):
    """A filter's value is matched exactly; a tuple means any of its items."""

    def __init__(self, transaction: "Transaction", table: Table, record: type[R], quiet: bool = False) -> None:
        """Nobody waits for a change to a `quiet` table."""
        self._quiet = quiet
        self._transaction = transaction
        self._table = table
        self._record = record
        self._key = next(iter(table.primary_key))
        self._held: tuple[tuple[str, dict[Any, list[R]], dict[str, Any]], ...] = ()

    def held(self, column: str, values: Iterable[int | str], /, **filters: Any) -> AbstractContextManager[None]:
        """Read at once what would be asked for value by value. Nothing may be written meanwhile."""
        known = {
            value for held, found, narrowed in self._held if (held, narrowed) == (column, filters) for value in found
        }
        wanted = tuple(value for value in values if value not in known)
        return self.known(
            column, wanted, self.all(limit=None, **{column: wanted}, **filters) if wanted else [], **filters
        )

    @contextmanager
    def known(self, column: str, values: Iterable[Any], records: Iterable[R], /, **filters: Any) -> Generator[None]:
        """Like `held`, where all the records for those values have been read already."""
        before, found = self._held, {value: list[R]() for value in values}
        for record in records:
            found.get(getattr(record, column), []).append(record)
        self._held = (*before, (column, found, filters))
        try:
            yield
        finally:
            self._held = before

    def all(self, /, *conditions: ColumnElement[bool], limit: int | None = None, **filters: Any) -> list[R]:
        for column, found, narrowed in () if conditions else self._held:
            if filters.get(column) in found and narrowed.items() <= filters.items():
                return [record for record in found[filters[column]] if _fits(record, filters)][:limit]
        plain = {name: value for name, value in filters.items() if type(value) in (str, int)}
        query = _query(self._table, tuple(plain), limit)
        if rest := [*conditions, *self._matching({name: filters[name] for name in filters.keys() - plain.keys()})]:
            query = query.where(*rest)
        return self._records(query, plain)

    def newest(self, limit: int, /, *conditions: ColumnElement[bool], **filters: Any) -> list[R]:
        """The last one first."""
        query = select(self._table).where(*conditions, *self._matching(filters)).order_by(self._key.desc()).limit(limit)
        return self._records(query, {})

    def values(self, names: str, /, **filters: Any) -> list[tuple[Any, ...]]:
        """Of a few columns, for loops that would spend their time on whole records."""
        query = select(*(self._table.c[name] for name in names.split())).where(*self._matching(filters))
        return [tuple(row) for row in self._transaction.connection.execute(query)]

    def find(self, /, *conditions: ColumnElement[bool], **filters: Any) -> R | None:
        return next(iter(self.all(*conditions, limit=1, **filters)), None)

    def get(self, key: int | str | None) -> R:
        found = self.find(**{self._key.name: key})
        if found is None:
            raise LookupError(f"the journal has no {key!r} in {self._table.name}")
        return found

    def add(self, record: R) -> R:
        values = record.model_dump(mode="json", by_alias=True)
        if values[self._key.name] == 0:
            del values[self._key.name]
        key = self._transaction.connection.scalar(insert(self._table).returning(self._key), values)
        self._transaction.changed |= not self._quiet
        return record.model_copy(update={self._key.name: key})

    def update(self, key: int | str | None, /, **values: Any) -> R:
        """Write what differs. A transaction that changes nothing wakes nobody."""
        before = self.get(key)
        after = self._record.model_validate({**dict(before), **values})
        if changes := {name: getattr(after, name) for name in values if getattr(after, name) != getattr(before, name)}:
            self._transaction.connection.execute(
                update(self._table).where(self._key == key), to_jsonable_python(changes, by_alias=True)
            )
            self._transaction.changed |= not self._quiet
        return after

    def put(self, record: R) -> R:
        """Add it, or replace the one with its key."""
        key = getattr(record, self._key.name)
        return self.update(key, **dict(record)) if self.find(**{self._key.name: key}) else self.add(record)

    def put_all(self, many: Sequence[R]) -> None:
        """Like `put`, for thousands."""
        for start in range(0, len(many), _BATCH):
            batch = [record.model_dump(mode="json", by_alias=True) for record in many[start : start + _BATCH]]
            self.delete(**{self._key.name: tuple(values[self._key.name] for values in batch)})
            self._transaction.connection.execute(insert(self._table), batch)
            self._transaction.changed |= not self._quiet

    def delete(self, *conditions: ColumnElement[bool], **filters: Any) -> None:
        if self._transaction.connection.execute(
            delete(self._table).where(*conditions, *self._matching(filters))
        ).rowcount:
            self._transaction.changed |= not self._quiet

    def _records(self, query: Select[Any], values: dict[str, Any]) -> list[R]:
        result = self._transaction.connection.execute(query, values)
        names = tuple(result.keys())
        return [self._record.model_validate(dict(zip(names, row, strict=True))) for row in result.all()]

    def _matching(self, filters: dict[str, Any]) -> list[ColumnElement[bool]]:
        columns = self._table.c
        return [
            columns[name].in_(cast(tuple[Any, ...], value)) if isinstance(value, tuple) else columns[name] == value
            for name, value in filters.items()
        ]


def _fits(record: records.Record, filters: dict[str, Any]) -> bool:
    return all(getattr(record, name) in (v if isinstance(v, tuple) else [v]) for name, v in filters.items())


@cache
def _query(table: Table, equal: tuple[str, ...], limit: int | None) -> Select[Any]:
    """Building a query takes several times as long as running it."""
    return (
        select(table)
        .where(*(table.c[name] == bindparam(name) for name in equal))
        .order_by(*table.primary_key)
        .limit(limit)
    )


class Transaction:
    def __init__(self, connection: Connection, now: float, host: str) -> None:
        self.connection = connection
        self.now = now
        self.host = host
        self.changed = False
        self.projects = Rows(self, schema.projects, records.ProjectRecord)
        self.boards = Rows(self, schema.boards, records.BoardRecord)
        self.lanes = Rows(self, schema.lanes, records.LaneRecord)
        self.works = Rows(self, schema.works, records.WorkRecord)
        self.runs = Rows(self, schema.runs, records.RunRecord)
        self.steps = Rows(self, schema.steps, records.StepRecord, quiet=True)
        self.memos = Rows(self, schema.memos, records.MemoRecord, quiet=True)
        self.children = Rows(self, schema.children, records.ChildRecord, quiet=True)
        self.definitions = Rows(self, schema.definitions, records.DefinitionRecord)
        self.agents = Rows(self, schema.agents, records.AgentRecord)
        self.messages = Rows(self, schema.messages, records.MessageRecord)
        self.limits = Rows(self, schema.limits, records.LimitRecord)
        self.budgets = Rows(self, schema.budgets, records.BudgetRecord)
        self.alarms = Rows(self, schema.alarms, records.AlarmRecord)
        self.triggers = Rows(self, schema.triggers, records.TriggerRecord)
        self.queued = Rows(self, schema.queued, records.QueuedRecord)
        self.requests = Rows(self, schema.requests, records.RequestRecord)
        self.merges = Rows(self, schema.merges, records.MergeRecord)
        self.holds = Rows(self, schema.holds, records.HoldRecord)
        self.delegations = Rows(self, schema.delegations, records.DelegationRecord)
        self.long_jobs = Rows(self, schema.long_jobs, records.LongJobRecord)
        self.watches = Rows(self, schema.watches, records.WatchRecord)
        self.pulls = Rows(self, schema.pulls, records.PullRecord)
        self.probes = Rows(self, schema.probes, records.ProbeRecord)
        self.greens = Rows(self, schema.greens, records.GreenRecord)
        self.events = Rows(self, schema.events, records.EventRecord)
        self.sources = Rows(self, schema.sources, report_records.SourceRecord)
        self.entries = Rows(self, schema.entries, report_records.EntryRecord, quiet=True)
        self.channels = Rows(self, schema.channels, report_records.ChannelRecord)
        self.backlogs = Rows(self, schema.backlogs, ticket_records.BacklogRecord)
        self.claims = Rows(self, schema.claims, ticket_records.ClaimRecord)
        self.cursors = Rows(self, schema.cursors, records.CursorRecord)
        self.leases = Rows(self, schema.leases, records.LeaseRecord)
        self.callers = Rows(self, schema.callers, records.CallerRecord)
        self.passes = Rows(self, schema.passes, records.PassRecord)


def under(column: ColumnElement[str], key: str) -> ColumnElement[bool]:
    """The key of a step itself, or that of one of its tries, of a step inside it, or of something that it has named."""
    # As ranges, which unlike LIKE use the index and heed case.
    return or_(column == key, *(column.between(key + mark, key + mark + "\U0010ffff") for mark in _MARKS))


def is_under(key: str, stem: str) -> bool:
    return key == stem or key.startswith(tuple(stem + mark for mark in _MARKS))
