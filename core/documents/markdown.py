"""A Markdown file as the flat list of blocks that plans and boards are made of. Lines count from 1."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.token import Token
from mdit_py_plugins.front_matter import front_matter_plugin

from ..text import without_escapes

MAX_CHARACTERS = 2_000_000
MAX_CELL = 10_000

TICKS = frozenset("xX✓✔✅")
_AS_SPACES = str.maketrans("\xa0\u2007\u202f", "   ")
"""Text that is pasted from a web page has no-break spaces, which Markdown takes for letters."""
BOX = re.compile(r"\[([ \xa0\u2007\u202fxX✓✔✅~/-]?)\](?![(\[])")
_BREAK = re.compile(r"<br\s*/?>", re.I)
_HIDING_HTML = re.compile(r"<(?:!--|(?:pre|script|style)\b)", re.I)
_STRUCTURE = re.compile(r"^(?:#{2,6} |\|| {0,8}[-*+] \[[ xX]\])", re.M)
_FENCE = re.compile(r"^([ \t]*(?:[-*+] +|\d{1,9}[.)] +)?)(`{3,}(?=[^`\n]*$)|~{3,})(.*)", re.M)
_LIKE_A_BOX = re.compile(r"\s*(?:(?:[-*+•]|\d{1,9}[.)])\s*\[(?:\s{1,3}|[?!>*])\]|\[ \]\s|☐)\s*[^\s(]")
_LIKE_A_TASK = re.compile(r"\s*(?:(?:[-*+]|\d{1,9}[.)]) +\[ \]|#{2,6} \W{0,8}(?:phase|task|step) \d)", re.I)
_EMPHASIS = frozenset({"em_open", "em_close", "strong_open", "strong_close"})


@dataclass(frozen=True)
class Heading:
    line: int
    level: int
    text: str


@dataclass(frozen=True)
class Paragraph:
    line: int
    text: str


@dataclass(frozen=True)
class Box:
    line: int
    mark: str
    source: str
    """What follows the box, as typed."""
    depth: int = 0
    """Greater for a box in a nested list."""

    @property
    def done(self) -> bool:
        return self.mark in TICKS

    @property
    def starred(self) -> bool:
        """Kiro's `[ ]*` for an optional task. Prettier escapes the star."""
        return re.match(r"\\?\*\s", self.source) is not None


@dataclass(frozen=True)
class MarkdownLink:
    start: int
    end: int
    href: str


@dataclass(frozen=True)
class Cell:
    text: str = ""
    """Without markup. A `<br>` is a newline."""
    typed: str = ""
    """With backticks, stars and underscores, which in a path are not markup."""
    links: tuple[MarkdownLink, ...] = ()


@dataclass(frozen=True)
class Row:
    line: int
    cells: tuple[Cell, ...]

    def cell(self, column: int | None) -> Cell:
        return Cell() if column is None else self.cells[column]


@dataclass(frozen=True)
class MarkdownTable:
    line: int
    header: tuple[str, ...]
    rows: tuple[Row, ...]


@dataclass(frozen=True)
class StrayRow:
    """Looks like a table row, but Markdown reads it as prose."""

    line: int
    text: str


@dataclass(frozen=True)
class StrayBox:
    """Looks like an open task, but Markdown reads it as prose, as front matter, or as code that was not meant."""

    line: int


@dataclass(frozen=True)
class Unreadable:
    """Something that hides a part of the file."""

    line: int
    reason: str


Block = Heading | Paragraph | Box | MarkdownTable | StrayRow | StrayBox | Unreadable

STRAY_ROW = (
    "this row is not part of a table; a table needs a |---| line with as many columns as its header, "
    "and nothing between its rows"
)


def _hiding_html(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    # CommonMark lets <details> or <div> swallow the headings and boxes up to the next blank line.
    hides = _HIDING_HTML.match(state.src, state.bMarks[start] + state.tShift[start])
    return hides is not None and html_block(state, start, end, silent)


_PARSER = MarkdownIt("js-default", {"html": True}).use(front_matter_plugin)
_PARSER.block.ruler.at("html_block", _hiding_html, {"alt": ["paragraph", "reference", "blockquote"]})


def read_blocks(text: str) -> list[Block]:
    if len(text) > MAX_CHARACTERS:
        return [Unreadable(1, f"the file has more than {MAX_CHARACTERS:,} characters; split it")]
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff").translate(_AS_SPACES))
    text = without_escapes(text)
    tokens = _PARSER.parse(_without_inner_fences(text) + "\n")
    blocks: list[Block] = []
    # After a forgotten fence, those that follow may all be paired the wrong way round.
    ends_open = any(token.type == "fence" and _is_unclosed(token) for token in tokens)
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            blocks.append(Heading(_line(token), int(token.tag[1]), " ".join(_cell(tokens[index + 1]).text.split())))
        elif token.type == "paragraph_open":
            blocks += _paragraph(tokens[index + 1], opens_item=tokens[index - 1].type == "list_item_open")
        elif token.type == "table_open":
            blocks += _table(tokens, index)
        elif token.type == "code_block":
            blocks += _stray_boxes(token)
        elif _is_unclosed(token) and _STRUCTURE.search(token.content):
            kind = "code block" if token.type == "fence" else "comment"
            blocks.append(Unreadable(_line(token), f"this {kind} is never closed, and hides the rest of the file"))
        elif token.type == "front_matter" or (token.type == "fence" and (ends_open or _has_a_lone_fence(token))):
            lines = enumerate(token.content.split("\n"), _line(token) + 1)
            blocks += (StrayBox(number) for number, line in lines if _LIKE_A_TASK.match(line))
    return blocks


def document_title(blocks: Sequence[Block]) -> Heading | None:
    """The first heading, when it is an H1 or stands above all the others."""
    headings = [block for block in blocks if isinstance(block, Heading)]
    if headings and (headings[0].level == 1 or all(other.level > headings[0].level for other in headings[1:])):
        return headings[0]
    return None


def _without_inner_fences(text: str) -> str:
    """Plans quote whole documents, often with fences as long as their own, of which Markdown takes the first bare one
    for the end. Here a fence with a language opens an inner block, unless that leaves the fences unbalanced, or the
    outer one has no language and so may be a stray.
    """
    opened: list[re.Match[str]] = []
    inner: list[re.Match[str]] = []
    for fence in _FENCE.finditer(text):
        if not opened:
            opened.append(fence)
        elif fence[2].startswith(opened[0][2]) and not fence[1].strip() and len(fence[1]) < len(opened[0][1]) + 4:
            if not fence[3].strip():
                opened.pop()
            elif opened[0][3].strip():
                opened.append(fence)
            else:
                continue
            if opened:
                inner.append(fence)
    if opened:
        return text
    starts, ends = [0, *(fence.end(2) for fence in inner)], [*(fence.start(2) for fence in inner), None]
    return "".join(text[start:end] for start, end in zip(starts, ends, strict=True))


def _line(token: Token) -> int:
    return token.map[0] + 1 if token.map else 1


def _is_unclosed(token: Token) -> bool:
    if token.level or not token.map:
        return False
    if token.type == "fence":
        return token.content.count("\n") == token.map[1] - token.map[0] - 1
    return token.type == "html_block" and token.content.lstrip().startswith("<!--") and "-->" not in token.content


def _has_a_lone_fence(token: Token) -> bool:
    return len(_FENCE.findall(token.content)) % 2 == 1


def _paragraph(inline: Token, *, opens_item: bool) -> Iterator[Block]:
    box = BOX.match(inline.content) if opens_item else None
    if box and (source := inline.content[box.end() :].strip()):
        yield Box(_line(inline), box[1], source, inline.level)
        yield from (stray for stray in _stray_boxes(inline) if stray.line > _line(inline))
    else:
        yield Paragraph(_line(inline), _cell(inline).text)
        yield from _stray_boxes(inline, "- " if opens_item else "")
    for offset, line in enumerate(inline.content.split("\n")):
        if line.lstrip().startswith("|") and line.count("|") > 1:
            yield StrayRow(_line(inline) + offset, line.strip())
            break


def _stray_boxes(token: Token, bullet: str = "") -> Iterator[StrayBox]:
    lines = (bullet + token.content).split("\n")
    return (StrayBox(number) for number, line in enumerate(lines, _line(token)) if _LIKE_A_BOX.match(line))


def _table(tokens: Sequence[Token], start: int) -> Iterator[Block]:
    found: list[tuple[int, list[Cell]]] = []
    for index in range(start, len(tokens)):
        token = tokens[index]
        if token.type == "table_close":
            break
        if token.type == "tr_open":
            found.append((_line(token), []))
        elif token.type == "inline" and len(token.content) > MAX_CELL:
            yield Unreadable(found[-1][0], f"a cell has more than {MAX_CELL:,} characters; shorten it")
            found[-1][1].append(Cell())
        elif token.type == "inline":
            found[-1][1].append(_cell(token))
    (line, header), *rows = found
    yield MarkdownTable(
        line, tuple(cell.text.strip() for cell in header), tuple(Row(at, tuple(cells)) for at, cells in rows)
    )


def _cell(inline: Token) -> Cell:
    text = typed = href = ""
    start = 0
    links: list[MarkdownLink] = []
    for token in inline.children or ():
        if token.type in ("softbreak", "hardbreak") or (token.type == "html_inline" and _BREAK.match(token.content)):
            text += "\n"
            typed += "\n"
        elif token.type == "text":
            text += token.content
            typed += token.content
        elif token.type == "code_inline":
            text += token.content
            typed += f"`{token.content}`"
        elif token.type in _EMPHASIS:
            typed += token.markup
        elif token.type == "html_inline" and not token.content.startswith("<!--"):
            typed += token.content
        elif token.type == "link_open":
            start, href = len(text), str(token.attrs["href"])
        elif token.type == "link_close":
            links.append(MarkdownLink(start, len(text), href))
    return Cell(text, typed, tuple(links))
