"""The plain statements on one table, given straight to the driver.

SQLAlchemy takes ten times as long around such a statement as SQLite takes for it. It still converts the values, and
runs whatever has a condition of its own.
"""

import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, cast

from sqlalchemy import Connection, Table
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError

Statement = tuple[str, Sequence[Any]]
_DIALECT = sqlite.dialect()
MARKS = "/#:"


@dataclass(frozen=True)
class Under:
    """The key of a step itself, or that of one of its tries, of a step inside it, or of something that it has named."""

    key: str

    @property
    def ranges(self) -> list[tuple[str, str]]:
        """Unlike LIKE, they use the index and heed case."""
        return [(self.key + mark, self.key + mark + "\U0010ffff") for mark in MARKS]


class Line:
    """A connection, for the time of one transaction."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.changed = False
        self._driver = cast(sqlite3.Connection, connection.connection.driver_connection)

    def run(self, text: str, values: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
        try:
            return self._driver.execute(text, values).fetchall()
        except sqlite3.Error as error:
            # By this class the flows tell the journal's trouble from a step's.
            raise DBAPIError.instance(text, tuple(values), error, sqlite3.Error) from error

    def end(self) -> Connection:
        """Undo what is not committed. Whoever has kept the transaction cannot get into the connection's next one."""
        connection = self.connection
        del self.connection, self._driver
        connection.rollback()
        return connection


class Statements:
    """A name that is no column raises `KeyError`, so nothing else gets into the text."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.names = tuple(table.c.keys())
        self.key = next(iter(table.primary_key)).name
        types = {column.name: column.type.dialect_impl(_DIALECT) for column in table.c}
        self._store = {name: kind.bind_processor(_DIALECT) for name, kind in types.items()}
        self._load = {name: kind.result_processor(_DIALECT, None) for name, kind in types.items()}
        self._reading = cache(self._plan_reading)

    def select(self, names: tuple[str, ...], filters: Mapping[str, Any], ending: str = "") -> Statement:
        where, values = self._where(filters)
        return self._reading(names)[0] + where + ending, values

    def order(self, limit: int | None, backwards: bool) -> str:
        return f' ORDER BY "{self.key}" {"DESC" if backwards else "ASC"} LIMIT {-1 if limit is None else limit:d}'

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
        text = f'UPDATE {self.table.name} SET ({_listed(values)}) = ({_marks(len(values))}) WHERE "{self.key}" = ?'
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
                terms.append(f'"{name}" IN ({_marks(len(any_of))})')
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


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _marks(count: int) -> str:
    return ", ".join("?" * count)
