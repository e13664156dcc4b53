"""A plan's Decisions table: finding it, and adding one where there is none."""

import re
from collections.abc import Sequence

from ..documents.markdown import Block, Heading, MarkdownTable, document_title, read_blocks
from .cell_text import fold, without_remarks
from .phase_headings import read_label

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_HEADING = re.compile(r"\bdecisions\b|entscheidungen\b|\bdecision(?:-log|-records?)?$")
_FIRST_COLUMN = re.compile(r"decisions?|entscheidung(?:en)?")
_UNDECIDED = re.compile(r"\b(?:open|pending|deferred|needed|offene?|ausstehende?)\b")


def lines_of(text: str) -> list[str]:
    """With their ends, and counted as Markdown counts them."""
    return _LINE.findall(text)


def decisions_table(blocks: Sequence[Block]) -> MarkdownTable | None:
    """Of several, the one for what is settled."""
    title, heading = document_title(blocks), None
    by_column: list[MarkdownTable] = []
    for block in blocks:
        if isinstance(block, Heading):
            heading = None if block == title else block
        elif isinstance(block, MarkdownTable) and heading and _opens_decisions(heading):
            return block
        elif isinstance(block, MarkdownTable) and _FIRST_COLUMN.fullmatch(fold(block.header[0])):
            by_column += [] if heading and _UNDECIDED.search(fold(heading.text)) else [block]
    return by_column[0] if by_column else None


def with_table(text: str) -> str:
    """Every lane adds the same lines in the same place, which is what lets them merge."""
    blocks, lines = read_blocks(text), lines_of(text)
    if not lines or decisions_table(blocks):
        return text
    title = document_title(blocks)
    headings = [block for block in blocks if isinstance(block, Heading) and block != title]
    own = next(filter(_opens_decisions, headings), None)
    end = next((heading.line - 1 for heading in headings if own and heading.line > own.line), len(lines))
    while end > 1 and not lines[end - 1].strip():
        end -= 1
    level = min((heading.level for heading in headings), default=min(title.level + 1, 6) if title else 2)
    header = "| Entscheidung | Warum |" if own and "entscheidung" in fold(own.text) else "| Decision | Why |"
    added = [*([] if own else ["", f"{'#' * level} Decisions"]), "", header, "|---|---|"]
    return inserted(lines, end, added)


def has_added_table(text: str) -> bool:
    """Whether its table stands as and where `with_table` would have put it."""
    table, lines = decisions_table(read_blocks(text)), lines_of(text)
    if table is None:
        return False
    before, after = lines[: table.line + 1], lines[table.line + 1 + len(table.rows) :]
    return any(
        with_table("".join([*before[:-count], *after])).rstrip("\r\n") == "".join([*before, *after]).rstrip("\r\n")
        for count in (3, 5)
    )


def inserted(lines: Sequence[str], after: int, added: Sequence[str]) -> str:
    """The text with `added` below the line `after`, ending as the file's own lines do."""
    anchor = lines[after - 1].rstrip("\r\n")
    final = lines[after - 1][len(anchor) :]
    newline = final or lines[0][len(lines[0].rstrip("\r\n")) :] or "\n"
    return "".join([*lines[: after - 1], newline.join([anchor, *added]), final, *lines[after:]])


def _opens_decisions(heading: Heading) -> bool:
    name = fold(without_remarks(heading.text))
    return _HEADING.search(name) is not None and not _UNDECIDED.search(name) and not read_label(heading.text)
