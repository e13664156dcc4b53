"""A long text as its beginning, a middle that is folded away, and its end, where the cause of a failure is."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, pairwise

from ...core.text import plain
from .markdown import BLOCKS

HEAD_LINES, TAIL_LINES, LEAST_FOLDED = 6, 12, 6
LINE = 160
"""So many characters count as a line."""
MAX_LENGTH = 60_000


@dataclass(frozen=True)
class Folded:
    head: str
    middle: tuple[str, ...] = ()
    """In two pieces, if something between them is left out."""
    tail: str = ""
    lines: int = 0
    """Of the middle."""
    left_out: int = 0
    """In characters."""


@lru_cache(256)
def folded(text: str, is_markdown: bool = False) -> Folded:
    text = plain(text).strip("\n")
    half, left_out = MAX_LENGTH // 2, max(0, len(text) - MAX_LENGTH)
    text = text[:half] + text[half + left_out :]
    start = min(len("\n".join(text.split("\n")[:HEAD_LINES])), HEAD_LINES * LINE)
    end = len(text) - min(len("\n".join(text.split("\n")[-TAIL_LINES:])), TAIL_LINES * LINE)
    lines = text.count("\n", start, end) - 1
    if lines < LEAST_FOLDED and end - start < LEAST_FOLDED * LINE:
        return Folded(text)
    cuts = [0, start, *([half] if left_out else []), end, len(text)]
    openings = _openings(text, cuts) if is_markdown else {}
    head, *middle, tail = (openings.get(a, "") + text[a:b].strip("\n") for a, b in pairwise(cuts))
    return Folded(head, tuple(middle), tail, max(lines, 1), left_out)


def _openings(text: str, cuts: list[int]) -> dict[int, str]:
    """What a piece has to begin with again, where the cut before it goes through a code block or a table."""
    lines, found = text.split("\n"), dict[int, str]()
    for token in BLOCKS.parse(text):
        if token.map and (size := {"fence": 1, "table_open": 2}.get(token.type)):
            first, after = token.map
            opening = "\n".join(lines[first : first + size]) + "\n"
            found |= {cut: opening for cut in cuts[1:] if first < text.count("\n", 0, cut + 1) < after}
    return found


def passages(text: str) -> list[tuple[bool, str]]:
    """A message of laneherd's as its own words and what it quotes, each with whether it is quoted."""
    groups = groupby(plain(text).split("\n"), lambda line: line == ">" or line.startswith("> "))
    found = [(is_quoted, "\n".join(line[2 * is_quoted :] for line in lines)) for is_quoted, lines in groups]
    return [(is_quoted, words) for is_quoted, words in found if words.strip()]
