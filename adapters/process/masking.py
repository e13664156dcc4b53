"""Takes secrets out of a text or a stream, in every form in which a program or a server may hand them back.

The supervisor loads this file without site packages, so it imports only the standard library.
"""

import binascii
import json
import os
import re
from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any, cast

MASK = b"***"
UNMISTAKABLE = 6
"""A shorter secret turns up inside other text by chance."""

_SHORTEST_LINE = 4
"""Of a secret with several. Shorter ones are punctuation, such as the braces of a key file."""
_HEAD = 6
"""No gap is looked for this early in a secret, or the end of every other line would have to be held back."""
_LONG = 20
"""A secret of this length is still itself without its head."""
_GAP = re.compile(rb"\r?\n|\\{1,2}n|\x1b\[[0-9;]{0,24}[mK]")
"""What wrapping a line, or colouring a part of it, puts into the middle of a word."""
_UNFINISHED_GAP = re.compile(rb"\r|\\{1,2}|\x1b(\[[0-9;]{0,24})?")
_MAX_GAPS = 4
_OTHER_SPELLINGS = {
    " ": ["+"],
    "\n": ["\r\n", r"\r\n"],
    "&": ["&amp;"],
    "<": ["&lt;"],
    ">": ["&gt;"],
    '"': ["&quot;", '""'],
    "'": ["&apos;", "&#039;", "''", r"'\''", "'\"'\"'"],
}


class Mask:
    def __init__(self, secrets: Iterable[str] = (), shortest: int = _SHORTEST_LINE) -> None:
        """Secrets with fewer characters than `shortest` are left alone."""
        self.secrets = frozenset(secret for secret in secrets if secret.strip() and len(secret) >= shortest)

    def text(self, text: str) -> str:
        if not self.secrets:
            return text
        masked, _ = self.split(text.encode(errors="surrogatepass"), last=True)
        return masked.decode(errors="surrogatepass")

    def value(self, value: Any) -> Any:
        """Every text in something like JSON."""
        if isinstance(value, dict):
            return {self.text(key): self.value(item) for key, item in cast(dict[str, Any], value).items()}
        if isinstance(value, list):
            return [self.value(item) for item in cast(list[Any], value)]
        return self.text(value) if isinstance(value, str) else value

    def split(self, data: bytes, *, last: bool) -> tuple[bytes, bytes]:
        """For a stream: what can go out, masked, and the end that may yet grow into a secret."""
        if not self.secrets:
            return data, b""
        joined, gaps = _GAP.subn(b"", data)
        places = {f: f.find(data, 0) for f in self._forms if f.anchor in data or (gaps and f.anchor in joined)}
        unfinished = [] if last else [place for form in self._forms for place in form.unfinished_in(data)]
        parts, position = list[bytes](), 0
        while True:
            undecided = min((place for place in unfinished if place >= position), default=len(data))
            start, minus_end = min(((at.start(), -at.end()) for at in places.values() if at), default=(len(data), 0))
            if start >= undecided:
                return b"".join([*parts, data[position:undecided]]), data[undecided:]
            parts += [data[position:start], MASK]
            position = -minus_end
            places = {f: at if at.start() >= position else f.find(data, position) for f, at in places.items() if at}

    @cached_property
    def _forms(self) -> list["_Form"]:
        texts = {text for secret in self.secrets for text in (*_plain(secret), *_encoded(secret))}
        return [_Form(text) for text in texts | {text[_HEAD:].lstrip() for text in texts if len(text.strip()) >= _LONG}]


class _Form:
    """A text in which any character but a letter or a digit may be escaped, and which may have gaps."""

    def __init__(self, text: str) -> None:
        self.anchor = max(re.findall("[A-Za-z0-9]+", text), key=len, default="").encode()
        """Is there however the rest is written. Looking for it is much quicker than compiling the pattern."""
        self._characters = list(map(_spellings, text))
        self._longest = sum(len(spellings[0]) for spellings in self._characters) + len(text) + 100

    def find(self, data: bytes, start: int) -> re.Match[bytes] | None:
        return self._pattern.search(data, start)

    def unfinished_in(self, data: bytes) -> list[int]:
        """The places from which it is spelled out until the data ends too early."""
        found: list[int] = []
        for first in {spelling[0] for spelling in self._characters[0]}:
            place = max(0, len(data) - self._longest) - 1
            while (place := data.find(first, place + 1)) >= 0:
                if self._is_cut_off(data, place):
                    found.append(place)
        return found

    @cached_property
    def _pattern(self) -> re.Pattern[bytes]:
        parts = [b"(?:%s)" % b"|".join(map(re.escape, spellings)) for spellings in self._characters]
        gaps = b"(?:%s){0,%d}" % (_GAP.pattern, _MAX_GAPS)
        return re.compile(b"".join(parts[: _HEAD - 1]) + gaps.join(parts[_HEAD - 1 :]))

    def _is_cut_off(self, data: bytes, start: int) -> bool:
        places = {start}
        for number, spellings in enumerate(self._characters):
            if number >= _HEAD:
                for _ in range(_MAX_GAPS):
                    places |= {gap.end() for place in places if (gap := _GAP.match(data, place))}
                if any(_UNFINISHED_GAP.fullmatch(data, place) for place in places):
                    return True
            if any(len(data) - at < len(each) and each.startswith(data[at:]) for at in places for each in spellings):
                return True
            places = {at + len(each) for at in places for each in spellings if data.startswith(each, at)}
            if not places:
                break
        return False


def _plain(secret: str) -> set[str]:
    lines = {line for line in map(str.strip, secret.splitlines()) if len(line) >= _SHORTEST_LINE}
    return {secret.lstrip(), secret.strip(), *lines}


def _encoded(secret: str) -> set[str]:
    """In hexadecimal, and in base64 with whatever comes before and after it, as in `user:token`."""
    raw = os.fsencode(secret.strip())
    if len(raw) < UNMISTAKABLE:
        return set()
    texts = {_base64(raw), _base64(raw + b"\n")}
    for before in range(3):
        # Six bits make a character, and those at the two ends are shared with the neighbours.
        texts.add(_base64(bytes(before) + raw)[(8 * before + 5) // 6 : 8 * (before + len(raw)) // 6])
    return {raw.hex(), raw.hex().upper(), *texts, *(text.replace("+", "-").replace("/", "_") for text in texts)}


def _base64(raw: bytes) -> str:
    return binascii.b2a_base64(raw, newline=False).decode()


@cache
def _spellings(character: str) -> tuple[bytes, ...]:
    """As URLs, JSON, HTML, shells and the strings of programming languages have it. The longest comes first."""
    if character.isascii() and character.isalnum():
        return (character.encode(),)
    raw, point = os.fsencode(character), ord(character)
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    found = {character, f"\\{character}", json.dumps(character)[1:-1], *_OTHER_SPELLINGS.get(character, ())}
    for case in (str.lower, str.upper):
        found |= {"".join(mark + case(f"{byte:02x}") for byte in raw) for mark in ("%", "%25", r"\x")}
        found |= {"".join(rf"\u{case(unit)}" for unit in units), f"&#{point};", f"&#x{case(f'{point:x}')};"}
    # An agent's stream is JSON, and quotes programs that print JSON.
    for _depth in range(2):
        found |= {json.dumps(each, ensure_ascii=False)[1:-1] for each in found}
    return tuple(sorted(map(os.fsencode, found), key=len, reverse=True))
