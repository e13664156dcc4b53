"""Reads code by its indentation, which is the one structure that all its languages share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

MAX_LINE = 2000
"""The rest of a longer line is compared, but not searched."""
_BLOCK_COMMENT = re.compile(r"(?m)^[ \t]*/\*(?s:.*?)(?:\*/|\Z)")
_COMMENT = re.compile(r"\s*(?://(?!go:build| ?\+build| ?(?:Unordered o|O)utput)|#(?![\[!]))")
_DECORATOR = re.compile(r"\s*(?:@(?!test\b)|#\[|\[(?:Fact|Theory|Test|InlineData|Ignore))")
_CLOSER = re.compile(r"\s*(?:[)\]}`]|end\b|\{\s*$)")
_LONG_STRING = re.compile(r'"""|\'\'\'|`')


@dataclass(frozen=True)
class Edit:
    """A file's text without and with the change. None where it does not exist."""

    before: str | None
    after: str | None


def code_lines(text: str | None) -> list[str]:
    """Without blank lines and comments. The lines of a long string are joined to the one that opens it."""
    lines: list[list[str]] = []
    inside = ""
    for line in _BLOCK_COMMENT.sub("", text or "").splitlines():
        if inside:
            lines[-1].append(line)
        elif line.strip() and not _COMMENT.match(line):
            lines.append([line.rstrip()])
        else:
            continue
        inside = _open_string(line, inside)
    return ["\n".join(parts) for parts in lines]


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def block_at(lines: Sequence[str], at: int) -> range:
    """The statement that begins there, with its decorators and all that it holds."""
    depth, start, end = indent(lines[at]), at, at + 1
    while end < len(lines) and _continues(lines[end], depth):
        end += 1
    above = at - 1
    while above >= 0 and indent(lines[above]) >= depth:
        if indent(lines[above]) == depth and _DECORATOR.match(lines[above]):
            start = above
        elif not _continues(lines[above], depth):
            break
        above -= 1
    return range(start, end)


def _continues(line: str, depth: int) -> bool:
    return indent(line) > depth or (indent(line) == depth and _CLOSER.match(line) is not None)


def _open_string(line: str, inside: str) -> str:
    """The mark that would close the long string in which the line ends. Empty if it ends in none."""
    if not inside:
        line = re.sub(r"""(?<!["'])(?:"[^"\n]+"|'[^'\n]+')(?!["'])| (?://|#) .*""", "", line[:MAX_LINE])
    for mark in _LONG_STRING.findall(line.replace("\\`", "")):
        inside = mark if not inside else "" if mark == inside else inside
    return inside
