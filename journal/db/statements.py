"""The plain statements on one table, given straight to the driver.

SQLAlchemy takes ten times as long around such a statement as SQLite takes for it. It still converts the values, and
runs whatever has a condition of its own. The text is what SQLite and PostgreSQL both take, with `?` for a value.
"""

import re
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, cast

from sqlalchemy import Connection, Dialect, Float, Table
from sqlalchemy.exc import DBAPIError

from .schema import metadata

Statement = tuple[str, Sequence[Any]]
MARKS = "/#:"
_HALF = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Under:
    """The key of a step itself, or that of one of its tries, of a step inside it, or of something that it has named."""

    key: str

    @property
    def ranges(self) -> list[tuple[str, str]]:
        """Unlike LIKE, they use the index and heed case."""
        return [(self.key + mark, self.key + mark + "\U0010ffff") for mark in MARKS]


class DriverConnection:
    """A connection, for the time of one transaction."""

    def __init__(self, connection: Connection, statements: "Mapping[Table, Statements]") -> None:
        self.connection = connection
        self.statements = statements
        self.changed = False
        self._driver: Any = connection.connection.driver_connection

    def run(self, text: str, values: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        try:
            return self._driver.execute(text, values).fetchall()
        except UnicodeEncodeError:
            # Half a surrogate pair, from somebody's JSON or a file's name, would fail the same write for ever.
            whole = [_HALF.sub("\ufffd", value) if isinstance(value, str) else value for value in values]
            return self.run(text, whole)
        except sqlite3.Error as error:
            # By this class the flows tell the journal's trouble from a step's.
            raise DBAPIError.instance(text, tuple(values), error, sqlite3.Error) from error

    def end(self) -> Connection:
        """Whoever has kept the transaction cannot get into the connection's next one."""
        connection = self.connection
        del self.connection, self._driver
        return connection


class Statements:
    """A name that is no column raises `KeyError`, so nothing else gets into the text."""

    def __init__(self, table: Table, dialect: Dialect) -> None:
        self.table = table
        self.names = tuple(table.c.keys())
        self.key = next(iter(table.primary_key)).name
        types = {column.name: column.type.dialect_impl(dialect) for column in table.c}
        self._store = {name: kind.bind_processor(dialect) for name, kind in types.items()}
        self._load = {
            name: None if isinstance(kind, Float) else kind.result_processor(dialect, None)
            for name, kind in types.items()
        }
        self._reading = cache(self._plan_reading)

    def select(self, names: tuple[str, ...], filters: Mapping[str, Any], ending: str = "") -> Statement:
        where, values = self._where(filters)
        return self._reading(names)[0] + where + ending, values

    def order(self, limit: int | None, backwards: bool) -> str:
        order = f' ORDER BY "{self.key}" {"DESC" if backwards else "ASC"}'
        return order if limit is None else f"{order} LIMIT {limit:d}"

    def loaded(self, names: tuple[str, ...], row: Sequence[Any]) -> dict[str, Any]:
        values = dict(zip(names, row, strict=True))
        for name, load in self._reading(names)[1]:
            if values[name] is not None:
                values[name] = load(values[name])
        return values

    def insert(self, values: Mapping[str, Any]) -> Statement:
        text = f"INSERT INTO {self.table.name} ({_listed(values)}) VALUES ({_marks(len(values))})"
        return f'{text} RETURNING "{self.key}"', [self._stored(*each) for each in values.items()]

    def update(self, key: int | str | None, values: Mapping[str, Any]) -> Statement:
        changes = ", ".join(f'"{name}" = ?' for name in values)
        text = f'UPDATE {self.table.name} SET {changes} WHERE "{self.key}" = ?'
        return text, [*(self._stored(*each) for each in values.items()), key]

    def _plan_reading(self, names: tuple[str, ...]) -> tuple[str, list[tuple[str, Callable[[Any], Any]]]]:
        converted = [(name, load) for name in names if (load := self._load[name])]
        return f"SELECT {_listed(names)} FROM {self.table.name}", converted

    def _where(self, filters: Mapping[str, Any]) -> Statement:
        terms: list[str] = []
        values: list[Any] = []
        for name, wanted in filters.items():
            store = self._store[name]
            if wanted is None:
                terms.append(f'"{name}" IS NULL')
            elif isinstance(wanted, tuple):
                any_of = cast(tuple[Any, ...], wanted)
                terms.append(f'"{name}" IN ({_marks(len(any_of))})' if any_of else "FALSE")
                values += map(store, any_of) if store else any_of
            elif isinstance(wanted, Under):
                terms.append(f'("{name}" = ?' + f' OR "{name}" BETWEEN ? AND ?' * len(MARKS) + ")")
                values += [wanted.key, *(end for ends in wanted.ranges for end in ends)]
            else:
                terms.append(f'"{name}" = ?')
                values.append(store(wanted) if store else wanted)
        return " WHERE " + " AND ".join(terms) if terms else "", values

    def _stored(self, name: str, value: Any) -> Any:
        return store(value) if (store := self._store[name]) else value


def statements_for(dialect: Dialect) -> dict[Table, Statements]:
    return {table: Statements(table, dialect) for table in metadata.tables.values()}


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _marks(count: int) -> str:
    return ", ".join("?" * count)
