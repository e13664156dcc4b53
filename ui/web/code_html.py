"""Lines of code as HTML: syntax colours, what has changed within a line, and characters that cannot be seen."""

import posixpath
import re
import time
import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cache
from html import escape
from typing import Any

from markupsafe import Markup
from pygments import lexers, token

MAX_WIDTH = 2000
"""Of a line. The rest is folded."""
MAX_COLOURED = 400_000
"""Characters from a file's start."""
MAX_COMPARED = 500
"""Characters in a line whose changed words are marked."""
_SECONDS_FOR_COLOURS = 3

Colours = list[tuple[int, str]]
"""Of one line: where each stretch ends, and its class."""
Marks = list[tuple[int, int]]

_CLASSES: dict[Any, str] = {
    token.Comment: "c",
    token.Comment.Preproc: "k",
    token.Keyword: "k",
    token.Keyword.Constant: "n",
    token.Keyword.Type: "t",
    token.Operator.Word: "k",
    token.String: "s",
    token.String.Escape: "n",
    token.String.Interpol: "n",
    token.Number: "n",
    token.Name.Constant: "n",
    token.Name.Builtin: "n",
    token.Name.Attribute: "n",
    token.Name.Function: "f",
    token.Name.Decorator: "f",
    token.Name.Class: "t",
    token.Name.Exception: "t",
    token.Name.Tag: "g",
    token.Generic.Heading: "f",
    token.Generic.Subheading: "f",
}
_PREFERRED = {".h": "c", ".m": "objective-c", ".pl": "perl", ".sql": "sql", ".html": "html", ".xml": "xml", ".r": "r"}
"""Endings that several languages claim."""
_UNUSUAL = re.compile(r"[^\t -~]")
_BLANK_LETTERS = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0\ufe00-\ufe0d\U000e0100-\U000e01ef]")
_WORD = re.compile(r"\w+|\s+|.", re.DOTALL)


def visible(text: str) -> str:
    """For a file's name, and wherever else there can be no markup."""
    return re.sub(r"[^ -~]", lambda found: f"‹{name}›" if (name := _name_of(found[0])) else found[0], text)


def colours_of(path: str, lines: Sequence[str]) -> list[Colours]:
    """For a file's first lines, since a string or a comment may have begun anywhere above. It may end early."""
    name = posixpath.basename(path)
    language = _languages().get(name) or _languages().get(posixpath.splitext(name)[1].lower())
    if not (language and lines):
        return []
    # A lexer's time can grow faster than a line's length.
    text = "\n".join(line.removesuffix("\r") if len(line) <= MAX_WIDTH else "" for line in lines)[:MAX_COLOURED] + "\n"
    found, line, at = list[Colours](), Colours(), 0
    deadline = time.monotonic() + _SECONDS_FOR_COLOURS
    for _, kind, value in _lexer(language).get_tokens_unprocessed(text):
        *ended, rest = value.split("\n")
        for part in ended:
            found.append([*line, (at + len(part), _class_of(kind))])
            line, at = [], 0
        if rest:
            at += len(rest)
            if line and line[-1][1] == _class_of(kind):
                line.pop()
            line.append((at, _class_of(kind)))
        if ended and time.monotonic() > deadline:
            break
    return found


def changed_words(old: str, new: str) -> tuple[Marks, Marks]:
    """None at all if little is left of the line."""
    if max(len(old), len(new)) > MAX_COMPARED:
        return [], []
    words, marks = (_WORD.findall(old), _WORD.findall(new)), (Marks(), Marks())
    for tag, *ends in SequenceMatcher(None, *words, autojunk=False).get_opcodes():
        for side, text in enumerate((old, new) if tag != "equal" else ()):
            start, stop = (len("".join(words[side][:end])) for end in ends[2 * side : 2 * side + 2])
            if start < stop and marks[side] and not text[marks[side][-1][1] : start].strip():
                start = marks[side].pop()[0]
            if start < stop:
                marks[side].append((start, stop))
    changed = sum(stop - start for side in marks for start, stop in side)
    return marks if changed <= 0.7 * (len(old) + len(new)) else ([], [])


def line_html(text: str, colours: Colours, marks: Marks) -> Markup:
    """Every character comes from `text`, so a lexer can colour it wrongly and never change it."""
    if len(text) > MAX_WIDTH:
        more = f'<summary data-label="{len(text) - MAX_WIDTH:,} more characters"></summary>{_html(text[MAX_WIDTH:])}'
        return Markup(f'{_html(text[:MAX_WIDTH])}<details class="rest">{more}</details>')
    stops = sorted({len(text), *(end for end, _ in colours if end < len(text)), *(end for m in marks for end in m)})
    parts, start, place = list[str](), 0, 0
    for stop in filter(None, stops):
        while place < len(colours) and colours[place][0] < stop:
            place += 1
        part, colour = _html(text[start:stop]), colours[place][1] if place < len(colours) else ""
        part = f'<span class="{colour}">{part}</span>' if colour else part
        parts.append(f"<mark>{part}</mark>" if any(begin <= start < end for begin, end in marks) else part)
        start = stop
    return Markup("".join(parts).replace("</mark><mark>", ""))


def _html(text: str) -> str:
    return _UNUSUAL.sub(_marked, escape(text, quote=False))


def _marked(found: re.Match[str]) -> str:
    return f'<span class="invisible">‹{name}›</span>' if (name := _name_of(found[0])) else found[0]


def _name_of(character: str) -> str | None:
    """If it would not be seen, or would change how others are."""
    code = ord(character)
    if 0xDC80 <= code <= 0xDCFF:
        return f"0x{code - 0xDC00:02X}"
    if unicodedata.category(character) in ("Cc", "Cf", "Cs", "Zl", "Zp", "Zs") or _BLANK_LETTERS.match(character):
        return {"\r": "CR", "\n": "LF", "\t": "TAB", "\0": "NUL", "\x1b": "ESC"}.get(character, f"U+{code:04X}")
    return None


@cache
def _class_of(kind: Any) -> str:
    return "" if kind is None else _CLASSES.get(kind) or _class_of(kind.parent)


@cache
def _languages() -> dict[str, str]:
    """By a file's name or ending. Pygments' own search tries every pattern, and loads every plugin."""
    found = dict[str, str]()
    # Of two that claim an ending, the one with the shorter name is the plain language, and the other a dialect.
    for _, aliases, patterns, _ in sorted(lexers.get_all_lexers(plugins=False), key=lambda each: -len(each[0])):
        found |= {pattern.removeprefix("*"): aliases[0] for pattern in patterns if aliases}
    return found | _PREFERRED


@cache
def _lexer(language: str) -> Any:
    return lexers.get_lexer_by_name(language)  # pyright: ignore[reportUnknownMemberType]
