"""One file's patch as the rows of a page: numbered lines, and a gap wherever some are left out."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from markupsafe import Markup

from ...adapters.process.syntax_colours import Colours
from .code_html import Marks, changed_words, colours_of, line_html

CONTEXT = 3
MAX_ROWS = 1500
"""In one answer. A gap stands for the rest."""
_SMALLEST_GAP = 4
_PAIRED_WITHIN = 8
_SECONDS_FOR_MARKS = 0.5
"""Of processor time, in one answer. Long lines that repeat a few words, as tables do, are slow to compare."""
_HEADING = re.compile(r"\s{0,4}((pub|export|async|default) )*(def|class|fn|func|function|impl|interface|struct)\b|#+ ")

Kind = Literal["added", "removed", "same"]
_KINDS: dict[str, Kind] = {"+": "added", "-": "removed"}


@dataclass(slots=True)
class Line:
    kind: Kind
    old: int
    new: int
    """Its number on each side. On the side that lacks it, that of the line before."""
    text: str
    lacks_newline: bool = False
    html: Markup = field(default_factory=Markup)

    @property
    def depth(self) -> int:
        """Of its indentation, in steps of four spaces. Where it wraps, it goes on that far in."""
        return min((len(self.text) - len(self.text.lstrip(" "))) // 4, 4)


@dataclass(frozen=True)
class Gap:
    start: int
    stop: int
    """Places among all lines of the patch."""
    changed: int
    heading: str
    """Of the function or class in which it ends."""
    is_first: bool
    is_last: bool
    kind: Literal["gap"] = "gap"


@dataclass(frozen=True)
class Block:
    kind: Literal["same", "change"]
    lines: list[Line]


class Patch:
    def __init__(self, path: str, whole: Sequence[str]) -> None:
        """`whole` has every line of both versions, as git prints them."""
        self.path, self.lines, old, new = path, list[Line](), 0, 0
        for text in whole:
            if text.startswith("\\"):
                self.lines[-1].lacks_newline = True
                continue
            kind = _KINDS.get(text[:1], "same")
            old, new = old + (kind != "added"), new + (kind != "removed")
            self.lines.append(Line(kind, old, new, text[1:]))
        ended = [line for line in self.lines if not line.lacks_newline]
        self.is_crlf = bool(ended) and all(line.text.endswith("\r") for line in ended)
        """Throughout both versions. Otherwise each carriage return is marked."""
        for line in ended if self.is_crlf else ():
            line.text = line.text[:-1]

    def around_changes(self, start: int = 0, stop: int | None = None) -> list[int]:
        """The places of the lines to show of a stretch: all of them if none has changed."""
        stretch = range(len(self.lines))[start:stop]
        shown, at = list[int](), stretch.start
        for place in (place for place in stretch if self.lines[place].kind != "same"):
            first = place - CONTEXT if place - CONTEXT - at >= _SMALLEST_GAP else at
            shown += range(first, at := min(place + CONTEXT + 1, stretch.stop))
        if not shown or stretch.stop - at < _SMALLEST_GAP:
            shown += range(at, stretch.stop)
        return shown[:MAX_ROWS]

    def cost_of_colours(self, shown: Sequence[int]) -> int:
        """In characters to be read."""
        return sum(len(text) + 1 for side in self._sides(shown) for text in side)

    def rows(self, shown: Sequence[int], stretch: range, *, is_coloured: bool) -> list[Block | Gap]:
        old, new = (colours_of(self.path, side) if is_coloured else [] for side in self._sides(shown))
        rows, at, deadline = list[Block | Gap](), stretch.start, time.thread_time() + _SECONDS_FOR_MARKS
        for (is_same, _), run in groupby(enumerate(shown), lambda p: (self.lines[p[1]].kind == "same", p[1] - p[0])):
            places = [place for _, place in run]
            lines = [self.lines[place] for place in places]
            if places[0] > at:
                rows.append(self._gap(at, places[0]))
            marks = _marks(lines, deadline) if is_coloured and not is_same else {}
            for place, line in enumerate(lines):
                side, number = (old, line.old) if line.kind == "removed" else (new, line.new)
                colours = side[number - 1] if number <= len(side) else Colours()
                line.html = line_html(line.text, colours, marks.get(place, []))
            rows.append(Block("same" if is_same else "change", lines))
            at = places[-1] + 1
        return [*rows, self._gap(at, stretch.stop)] if at < stretch.stop else rows

    def _sides(self, shown: Sequence[int]) -> tuple[list[str], list[str]]:
        """Both versions, as far as their colours are needed."""
        last_removed = max((place for place in shown if self.lines[place].kind == "removed"), default=-1)
        return (
            [line.text for line in self.lines[: last_removed + 1] if line.kind != "added"],
            [line.text for line in self.lines[: max(shown, default=-1) + 1] if line.kind != "removed"],
        )

    def _gap(self, start: int, stop: int) -> Gap:
        hidden, is_last = self.lines[start:stop], stop == len(self.lines)
        headings = (line.text.strip()[:120] for line in reversed(hidden) if _HEADING.match(line.text))
        changed = sum(line.kind != "same" for line in hidden)
        return Gap(start, stop, changed, "" if is_last else next(headings, ""), start == 0, is_last)


def _marks(lines: Sequence[Line], deadline: float) -> dict[int, Marks]:
    """By place. Each removed line is compared with the most similar of the added lines that come next."""
    words = [set(re.findall(r"\w+|\S", line.text)) for line in lines]
    added, marks = [place for place, line in enumerate(lines) if line.kind == "added"], dict[int, Marks]()
    for place in (place for place, line in enumerate(lines) if line.kind == "removed"):
        if time.thread_time() > deadline:
            break
        own, near = words[place], added[:_PAIRED_WITHIN]
        likeness = [len(own & words[other]) / (len(own | words[other]) or 1) for other in near]
        if near and (max(likeness) >= 0.4 or len(lines) == 2):
            best = likeness.index(max(likeness))
            marks[place], marks[near[best]] = changed_words(lines[place].text, lines[near[best]].text)
            del added[: best + 1]
    return marks
