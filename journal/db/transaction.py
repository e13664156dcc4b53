"""One transaction on the journal, with typed access to every table."""

from collections.abc import Generator, Iterable, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any, Generic, TypeVar, cast

from pydantic_core import to_jsonable_python
from sqlalchemy import ColumnElement, Connection, Select, Table, bindparam, delete, insert, or_, select

from ..records import base as records
from ..records import gate, hosts, reports, tickets
from ..records.agents import AgentRecord, AlarmRecord, LongJobRecord, MessageRecord
from ..records.boards import BoardRecord, LaneRecord, ProjectRecord, WorkRecord
from ..records.forge import ProbeRecord, PullRecord, WatchRecord
from ..records.gate import GreenRecord, HoldRecord, MergeRecord
from ..records.hosts import LeaseRecord
from ..records.inbox import CallerRecord, CursorRecord, DelegationRecord, EventRecord, PassRecord, RequestRecord
from ..records.runs import (
    BudgetRecord,
    ChildRecord,
    DefinitionRecord,
    LimitRecord,
    MemoRecord,
    QueuedRecord,
    RunRecord,
    StepRecord,
    TriggerRecord,
)
from . import schema
from .statements import MARKS, DriverConnection, Under

R = TypeVar("R", bound=records.Record)
_BATCH = 500


class Rows(Generic[R]):
    """A filter's value is matched exactly; a tuple means any of its items, and `Under` a step's keys."""

    _held: tuple[tuple[str, dict[Any, list[R]], dict[str, Any]], ...] = ()

    def __init__(self, line: DriverConnection, table: Table, record: type[R], quiet: bool = False) -> None:
        """Nobody waits for a change to a `quiet` table."""
        self._quiet = quiet
        self._line = line
        self._sql = line.statements[table]
        self._record = record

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
                wishes, kept = filters.items(), found[filters[column]]
                return [each for each in kept if all(_fits(getattr(each, name), v) for name, v in wishes)][:limit]
        return self._records(conditions, filters, limit, backwards=False)

    def newest(self, limit: int, /, *conditions: ColumnElement[bool], **filters: Any) -> list[R]:
        """The last one first."""
        return self._records(conditions, filters, limit, backwards=True)

    def values(self, names: str, /, **filters: Any) -> list[tuple[Any, ...]]:
        """Of a few columns and in no order, for loops that would spend their time on whole records."""
        wanted = tuple(names.split())
        rows = self._line.run(*self._sql.select(wanted, filters))
        return [tuple(self._sql.loaded(wanted, row).values()) for row in rows]

    def find(self, /, *conditions: ColumnElement[bool], **filters: Any) -> R | None:
        return next(iter(self.all(*conditions, limit=1, **filters)), None)

    def get(self, key: int | str | None) -> R:
        found = self.find(**{self._sql.key: key})
        if found is None:
            raise LookupError(f"the journal has no {key!r} in {self._sql.table.name}")
        return found

    def add(self, record: R) -> R:
        values = record.model_dump(mode="json", by_alias=True)
        if values[self._sql.key] == 0:
            del values[self._sql.key]
        [(key,)] = self._line.run(*self._sql.insert(values))
        self._line.changed |= not self._quiet
        return record.model_copy(update={self._sql.key: key})

    def update(self, key: int | str | None, /, **values: Any) -> R:
        """Write what differs. A transaction that changes nothing wakes nobody."""
        before = self.get(key)
        after = self._record.model_validate({**dict(before), **values})
        if changes := {name: getattr(after, name) for name in values if getattr(after, name) != getattr(before, name)}:
            self._line.run(*self._sql.update(key, to_jsonable_python(changes, by_alias=True)))
            self._line.changed |= not self._quiet
        return after

    def put(self, record: R) -> R:
        """Add it, or replace the one with its key."""
        key = getattr(record, self._sql.key)
        return self.update(key, **dict(record)) if self.find(**{self._sql.key: key}) else self.add(record)

    def put_all(self, many: Sequence[R]) -> None:
        """Like `put`, for thousands."""
        for start in range(0, len(many), _BATCH):
            batch = [record.model_dump(mode="json", by_alias=True) for record in many[start : start + _BATCH]]
            self.delete(**{self._sql.key: tuple(values[self._sql.key] for values in batch)})
            self._line.connection.execute(insert(self._sql.table), batch)
            self._line.changed |= not self._quiet

    def delete(self, *conditions: ColumnElement[bool], **filters: Any) -> None:
        if self._line.connection.execute(delete(self._sql.table).where(*conditions, *self._matching(filters))).rowcount:
            self._line.changed |= not self._quiet

    def _records(
        self, conditions: Sequence[ColumnElement[bool]], filters: dict[str, Any], limit: int | None, backwards: bool
    ) -> list[R]:
        sql, validate = self._sql, self._record.model_validate
        if not conditions:
            rows = self._line.run(*sql.select(sql.names, filters, sql.order(limit, backwards)))
            return [validate(sql.loaded(sql.names, row)) for row in rows]
        plain = {name: value for name, value in filters.items() if type(value) in (str, int)}
        rest = self._matching({name: value for name, value in filters.items() if name not in plain})
        query = _query(sql.table, tuple(plain), limit, backwards).where(*conditions, *rest)
        rows = self._line.connection.execute(query, plain).all()
        return [validate(dict(zip(sql.names, row, strict=True))) for row in rows]

    def _matching(self, filters: dict[str, Any]) -> list[ColumnElement[bool]]:
        return [_condition(self._sql.table.c[name], value) for name, value in filters.items()]


def _condition(column: ColumnElement[Any], wanted: Any) -> ColumnElement[bool]:
    if isinstance(wanted, Under):
        return under(column, wanted.key)
    return column.in_(cast(tuple[Any, ...], wanted)) if isinstance(wanted, tuple) else column == wanted


def _fits(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, Under):
        return value is not None and is_under(value, wanted.key)
    return value in wanted if isinstance(wanted, tuple) else value == wanted


@cache
def _query(table: Table, equal: tuple[str, ...], limit: int | None, backwards: bool) -> Select[Any]:
    """Building a query takes several times as long as running it."""
    return (
        select(table)
        .where(*(table.c[name] == bindparam(name) for name in equal))
        .order_by(*(key.desc() if backwards else key for key in table.primary_key))
        .limit(limit)
    )


class Transaction:
    def __init__(self, line: DriverConnection, now: float, host: str, here: str | None) -> None:
        self._line = line
        self.now = now
        self.host = host
        self.here = here
        """What `host` is in the rows that are this engine's to act on."""
        self.projects = Rows(line, schema.projects, ProjectRecord)
        self.boards = Rows(line, schema.boards, BoardRecord)
        self.lanes = Rows(line, schema.lanes, LaneRecord)
        self.works = Rows(line, schema.works, WorkRecord)
        self.runs = Rows(line, schema.runs, RunRecord)
        self.steps = Rows(line, schema.steps, StepRecord, quiet=True)
        self.memos = Rows(line, schema.memos, MemoRecord, quiet=True)
        self.children = Rows(line, schema.children, ChildRecord, quiet=True)
        self.definitions = Rows(line, schema.definitions, DefinitionRecord)
        self.agents = Rows(line, schema.agents, AgentRecord)
        self.messages = Rows(line, schema.messages, MessageRecord)
        self.limits = Rows(line, schema.limits, LimitRecord)
        self.budgets = Rows(line, schema.budgets, BudgetRecord)
        self.alarms = Rows(line, schema.alarms, AlarmRecord)
        self.triggers = Rows(line, schema.triggers, TriggerRecord)
        self.queued = Rows(line, schema.queued, QueuedRecord)
        self.requests = Rows(line, schema.requests, RequestRecord)
        self.merges = Rows(line, schema.merges, MergeRecord)
        self.holds = Rows(line, schema.holds, HoldRecord)
        self.delegations = Rows(line, schema.delegations, DelegationRecord)
        self.long_jobs = Rows(line, schema.long_jobs, LongJobRecord)
        self.watches = Rows(line, schema.watches, WatchRecord)
        self.pulls = Rows(line, schema.pulls, PullRecord)
        self.probes = Rows(line, schema.probes, ProbeRecord)
        self.greens = Rows(line, schema.greens, GreenRecord)
        self.bases = Rows(line, schema.bases, gate.BaseRecord, quiet=True)
        self.accepted = Rows(line, schema.accepted, gate.AcceptedRecord)
        self.events = Rows(line, schema.events, EventRecord)
        self.sources = Rows(line, schema.sources, reports.SourceRecord)
        self.entries = Rows(line, schema.entries, reports.EntryRecord, quiet=True)
        self.channels = Rows(line, schema.channels, reports.ChannelRecord)
        self.backlogs = Rows(line, schema.backlogs, tickets.BacklogRecord)
        self.claims = Rows(line, schema.claims, tickets.ClaimRecord)
        self.cursors = Rows(line, schema.cursors, CursorRecord)
        self.leases = Rows(line, schema.leases, LeaseRecord)
        self.callers = Rows(line, schema.callers, CallerRecord)
        self.passes = Rows(line, schema.passes, PassRecord)
        self.hosts = Rows(line, schema.hosts, hosts.HostRecord, quiet=True)
        self.clones = Rows(line, schema.clones, hosts.CloneRecord)
        self.settings = Rows(line, schema.settings, hosts.SettingsRecord)

    @property
    def connection(self) -> Connection:
        return self._line.connection


def under(column: ColumnElement[str], key: str) -> ColumnElement[bool]:
    """`Under` as a condition, which is slower than as a filter."""
    return or_(column == key, *(column.between(*ends) for ends in Under(key).ranges))


def is_under(key: str, stem: str) -> bool:
    return key == stem or key.startswith(tuple(stem + mark for mark in MARKS))
