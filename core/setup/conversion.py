"""Converts another tool's settings key by key. The result is always valid, and each key left out is listed."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, cast

from ..config.model import read_config
from ..documents.model_errors import Place
from ..documents.yaml_file import Document, read_yaml
from ..documents.yaml_text import yaml_text
from ..errors import Invalid, Refusal
from ..text import one_line

MAX_ENTRIES = 200
Keys = dict[str, Any]


@dataclass(frozen=True)
class Left:
    key: str
    reason: str


@dataclass
class Draft:
    """A file in the making. It takes only what leaves it valid."""

    read: Callable[[Document], object] = lambda document: read_config({}, [document])
    keys: Keys = field(default_factory=Keys)

    def add(self, keys: Keys) -> str | None:
        """Why not, if it cannot. Lists are added to, and a value that is there already stays."""
        try:
            merged = _merged(self.keys, read_yaml(yaml_text(keys), "").data)
            self.read(Document("", merged))
        except Invalid as invalid:
            return invalid.problems[0].message
        except Refusal as refusal:
            return refusal.cause
        except ValueError as error:
            return str(error)
        self.keys = merged
        return None


@dataclass
class Conversion:
    file: str
    config: Draft
    files: dict[str, Keys] = field(default_factory=dict[str, Keys])
    """By their path beside the config."""
    left: list[Left] = field(default_factory=list[Left])
    notes: list[str] = field(default_factory=list[str])
    """What works differently from now on."""


@dataclass
class ForeignKeys:
    """Some of the other tool's keys. One that is taken leaves it, so those that remain were not carried over."""

    conversion: Conversion
    rest: Keys
    place: Place = ()

    def __getitem__(self, key: str) -> "ForeignKeys":
        """An empty one for what is missing or no table."""
        inner = self.rest.get(key)
        return ForeignKeys(self.conversion, cast(Keys, inner) if isinstance(inner, dict) else {}, (*self.place, key))

    def get(self, key: str) -> Any:
        return self.rest.get(key)

    def take(self, key: str) -> Any:
        return self.rest.pop(key, None)

    def entries(self, key: str) -> list["ForeignKeys"]:
        items: list[Any] = self.rest[key] if isinstance(self.get(key), list) else [None]
        if len(items) > MAX_ENTRIES:
            self.leave(f"it has more than the limit of {MAX_ENTRIES} entries", key)
        elif all(isinstance(item, dict) for item in items):
            return [ForeignKeys(self.conversion, item, (*self.place, key, index)) for index, item in enumerate(items)]
        elif self.get(key) is not None:
            self.leave("it has to be a list of keys with values", key)
        return []

    def mention(self, reason: str, key: str | None = None) -> None:
        """Lists it as not carried over, and keeps it for the part that can be."""
        self.conversion.left.append(Left(_name(self.place if key is None else (*self.place, key)), one_line(reason)))

    def leave(self, reason: str, key: str | None = None) -> None:
        """One key, else the whole table."""
        self.mention(reason, key)
        for each in [*self.rest] if key is None else [key]:
            self.take(each)

    def carry(self, key: str, to: str, change: Callable[[Any], Any] = lambda x: x, draft: Draft | None = None) -> bool:
        """`change` raises ValueError with the reason for a value that has no counterpart."""
        if (value := self.get(key)) is None:
            return False
        try:
            fault = (draft or self.conversion.config).add(nested(to, change(value)))
        except ValueError as error:
            fault = str(error)
        if fault:
            self.leave(fault, key)
        self.take(key)
        return not fault

    def carry_whole(self, to: str, value: Any, draft: Draft | None = None) -> bool:
        """`value` was made of keys taken from this table. If it is refused, all of the table is left."""
        if fault := (draft or self.conversion.config).add(nested(to, value)):
            self.leave(fault)
        return not fault

    def renamed(self, **names: str) -> Keys:
        """Takes keys, each under the name of its argument."""
        return {ours: value for ours, theirs in names.items() if (value := self.take(theirs)) is not None}

    def leave_the_rest(self, reasons: Mapping[str, str]) -> None:
        """`reasons` are by glob, and hold for all keys below."""
        for name in map(_name, _leaves(self.rest, self.place)):
            fitting = (why for glob, why in reasons.items() if fnmatchcase(f"{name}.", f"{glob}[.[]*"))
            self.conversion.left.append(Left(name, next(fitting, "laneherd has no such setting")))


def nested(path: str, value: Any) -> Keys:
    for key in reversed(path.split(".") if path else []):
        value = {key: value}
    return value


def minutes(value: Any) -> str:
    if type(value) not in (int, float):
        raise ValueError("it has to be a number of minutes")
    return f"{value}m"


def python_pattern(pattern: Any) -> Any:
    """From JavaScript's, which names a group differently."""
    return re.sub(r"\(\?<(?![=!])", "(?P<", pattern) if isinstance(pattern, str) else pattern


def _merged(old: Any, new: Any, place: Place = ()) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        below = cast(Keys, old)
        return below | {key: _merged(below.get(key), value, (*place, key)) for key, value in cast(Keys, new).items()}
    if isinstance(old, list) and isinstance(new, list):
        return cast(list[Any], old) + [item for item in cast(list[Any], new) if item not in old]
    if old is not None and old != new:
        raise ValueError(f"{_name(place)} has got another value already")
    return new


def _leaves(value: Any, place: Place) -> Iterator[Place]:
    if isinstance(value, dict):
        for key, inner in cast(Keys, value).items():
            yield from _leaves(inner, (*place, key))
    elif isinstance(value, list) and all(isinstance(item, dict) for item in cast(list[Any], value)):
        for index, inner in enumerate(cast(list[Any], value)):
            yield from _leaves(inner, (*place, index))
    elif value is not None:
        yield place


def _name(place: Place) -> str:
    return one_line("".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)[1:])
