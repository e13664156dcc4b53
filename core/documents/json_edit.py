"""Changing one place in a JSON text that a person keeps, and no byte elsewhere. The text must be valid."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

Place = Sequence[str | int]

_SPACE = re.compile(r"[ \t\r\n\ufeff]*")
_decode = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int


def with_member(text: str, place: Place, key: str | None, value: object) -> str:
    """At the end of the object at `place`, or with no `key` of the list, laid out as the rest of the text is."""
    opening = _start_of(text, place)
    members, closing = _members(text, opening)
    indented = re.search(r'\n([ \t]+)"', text)
    step = indented[1] if indented else "  "
    newline = "\r\n" if "\r\n" in text else "\n"
    name = "" if key is None else f"{json.dumps(key)}: "
    if members:
        gap, end = text[opening + 1 : members[0].start], members[-1].end
        if "\n" not in gap:
            return f"{text[:end]}, {name}{json.dumps(value)}{text[end:]}"
        margin = newline + gap.rpartition("\n")[2]
        return text[:end] + "," + margin + name + json.dumps(value, indent=step).replace("\n", margin) + text[end:]
    line = text[text.rfind("\n", 0, opening) + 1 :]
    outer = newline + line[: len(line) - len(line.lstrip(" \t"))]
    body = name + json.dumps(value, indent=step).replace("\n", outer + step)
    return text[: opening + 1] + outer + step + body + outer + text[closing:]


def without_member(text: str, place: Place) -> str:
    opening = _start_of(text, place[:-1])
    members, closing = _members(text, opening)
    index = members.index(_named(members, place[-1]))
    if len(members) == 1:
        return text[: opening + 1] + text[closing:]
    if index == 0:
        return text[: members[0].start] + text[members[1].start :]
    return text[: members[index - 1].end] + text[members[index].end :]


def _start_of(text: str, place: Place) -> int:
    at = _skip(text, 0)
    for key in place:
        at = _named(_members(text, at)[0], key).value
    return at


def _named(members: Sequence[_Member], key: str | int) -> _Member:
    # Of two equal keys, every reader takes the last.
    return {member.key: member for member in members}[key]


def _members(text: str, opening: int) -> tuple[list[_Member], int]:
    """And where the closing bracket is."""
    members: list[_Member] = []
    at = _skip(text, opening + 1)
    while text[at] not in "]}":
        key, value = len(members), at
        if text[opening] == "{":
            key, colon = _decode(text, at)
            value = _skip(text, _skip(text, colon) + 1)
        members.append(_Member(key, at, value, end := _decode(text, value)[1]))
        at = _skip(text, end)
        at = _skip(text, at + 1) if text[at] == "," else at
    return members, at


def _skip(text: str, at: int) -> int:
    space = _SPACE.match(text, at)
    return space.end() if space else at
