"""Lines of code as HTML: syntax colours, what has changed within a line, and characters that cannot be seen."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher
from html import escape

from markupsafe import Markup

from ...adapters.process.syntax_colours import Colours, coloured_lines

MAX_WIDTH = 2000
"""Of a line. The rest is folded."""
MAX_COLOURED = 400_000
"""Characters from a file's start."""
MAX_COMPARED = 500
"""Characters in a line whose changed words are marked."""

Marks = list[tuple[int, int]]

_UNUSUAL = re.compile(r"[^\t -~]")
_BLANK_LETTERS = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0\ufe00-\ufe0d\U000e0100-\U000e01ef]")
_WORD = re.compile(r"\w+|\s+|.", re.DOTALL)


def visible(text: str) -> str:
    """For a file's name, and wherever else there can be no markup."""
    return re.sub(r"[^ -~]", lambda found: f"‹{name}›" if (name := _name_of(found[0])) else found[0], text)


def colours_of(path: str, lines: Sequence[str]) -> list[Colours]:
    """For a file's first lines, since a string or a comment may have begun anywhere above. It may end early."""
    text = "\n".join(line.removesuffix("\r") if len(line) <= MAX_WIDTH else "" for line in lines)[:MAX_COLOURED]
    return coloured_lines(path, text + "\n") if lines else []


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
