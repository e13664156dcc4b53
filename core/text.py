"""Keeps outside text from becoming anything but text."""

import json
import re
from collections.abc import Iterable, Sequence

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
_BREAKS = re.compile("\r\n|[\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def plain(text: str) -> str:
    """Without terminal escapes, control characters or direction overrides, and with one kind of line break."""
    return _UNPRINTABLE.sub("\ufffd", _BREAKS.sub("\n", without_escapes(text)))


def without_escapes(text: str) -> str:
    """Without a terminal's colours and links. Every line stays where it is."""
    return _ESCAPES.sub("", text)


def without_surrogates(text: str) -> str:
    """Half a pair, from somebody's JSON or a file's name, cannot be encoded."""
    return _SURROGATE.sub("\ufffd", text)


def text_or_json(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(plain(text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def quoted(text: str, limit: int | None = 6000) -> str:
    """The end of some output, marked so that a reader does not take it for our words."""
    text = plain(text).strip("\n")
    if limit and len(text) > limit:
        text = "[earlier output left out]\n" + text[-limit:]
    return "\n".join(f"> {line}".rstrip() for line in text.split("\n"))


def beginning(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}\n[the rest is left out]"


def ends_of(text: str, limit: int) -> str:
    half = limit // 2
    return text if len(text) <= limit else f"{text[:half]}\n[the middle is left out]\n{text[-half:]}"


def listed(items: Sequence[str], limit: int = 50, width: int = 400) -> str:
    more = [f"… and {len(items) - limit} more"] if len(items) > limit else []
    return "\n".join(f"- {one_line(item, width)}" for item in [*items[:limit], *more])


def some(names: Sequence[str], limit: int = 3, width: int = 80) -> str:
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(one_line(name, width) for name in names[:limit]) + more


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def slug(text: str, limit: int = 40) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:limit].strip("-")


def short_slug(text: str, limit: int) -> str:
    return cut_at_a_dash(slug(text, 2 * limit), limit)


def cut_at_a_dash(name: str, limit: int) -> str:
    """Between two words, where there are two."""
    return name if len(name) <= limit else name[: limit + 1].rpartition("-")[0] or name[:limit]


def unused(name: str, taken: Iterable[str]) -> str:
    """`name`, or else the first of `name-2`, `name-3`, … that is free."""
    taken = set(taken)
    return next(free for free in [name, *(f"{name}-{n}" for n in range(2, len(taken) + 2))] if free not in taken)


def is_among(name: str, names: Iterable[str]) -> bool:
    """In any case of letters. An empty name is among none."""
    return bool(name := name.strip().casefold()) and name in map(str.casefold, names)


def natural(name: str) -> tuple[list[str | int], str]:
    """To sort by: T-9 before T-10."""
    return [int(part) if n % 2 else part.casefold() for n, part in enumerate(re.split("([0-9]{1,99})", name))], name
