"""What a query can ask of a column, beyond a value that it equals, a tuple of such values, or None.

    tx.events.all(project=project, seq=above(cursor))

Text is compared by code point, so case counts. The SQL is what SQLite and PostgreSQL both take.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

_MARKS = "/#:"
_LAST = "\U0010ffff"


@dataclass(frozen=True)
class Condition:
    sql: str
    """With `{0}` for the column, and `?` for each of the values."""
    values: tuple[Any, ...] = ()
    path: tuple[str, ...] = ()
    """Leads to the text that is meant, inside a column of JSON."""


@dataclass(frozen=True)
class Either:
    alternatives: tuple[Mapping[str, Any], ...]


IS_SET = Condition("{0} IS NOT NULL")


def condition_for(wanted: Any) -> Condition:
    if isinstance(wanted, Condition):
        return wanted
    if isinstance(wanted, tuple):
        values = cast(tuple[Any, ...], wanted)
        return Condition(f"{{0}} IN ({', '.join('?' * len(values))})" if values else "FALSE", values)
    return Condition("{0} IS NULL") if wanted is None else Condition("{0} = ?", (wanted,))


def either(*alternatives: Mapping[str, Any]) -> Either:
    """Goes before a query's keywords. Each alternative has filters as they do."""
    return Either(alternatives)


def other_than(wanted: Any) -> Condition:
    """As in Python, None is other than any value."""
    inner = condition_for(wanted)
    return Condition(f"({inner.sql}) IS NOT TRUE", inner.values, inner.path)


def json_at(path: tuple[str, ...], wanted: Any) -> Condition:
    """For the text at that path in a column of JSON."""
    inner = condition_for(wanted)
    return Condition(inner.sql, inner.values, path)


def above(bound: float) -> Condition:
    return Condition("{0} > ?", (bound,))


def at_least(bound: float) -> Condition:
    return Condition("{0} >= ?", (bound,))


def below(bound: float) -> Condition:
    return Condition("{0} < ?", (bound,))


def at_most(bound: float) -> Condition:
    return Condition("{0} <= ?", (bound,))


def between(after: float, until: float) -> Condition:
    """Above the one, and at most the other."""
    return Condition("{0} > ? AND {0} <= ?", (after, until))


def starts_with(text: str) -> Condition:
    """Unlike LIKE, a range uses the index."""
    return Condition("{0} BETWEEN ? AND ?", (text, text + _LAST))


def ends_with(text: str) -> Condition:
    return Condition(f"substr({{0}}, length({{0}}) + 1 - {len(text)}) = ?", (text,))


def under(key: str) -> Condition:
    """The key of a step itself, or that of one of its tries, of a step inside it, or of something that it has named."""
    ends = (end for mark in _MARKS for end in (key + mark, key + mark + _LAST))
    return Condition("({0} = ?" + " OR {0} BETWEEN ? AND ?" * len(_MARKS) + ")", (key, *ends))


def is_under(key: str, stem: str) -> bool:
    """What `under` asks of the database, for a key at hand."""
    return key == stem or key.startswith(tuple(stem + mark for mark in _MARKS))
