"""Outside text in a forge's Markdown, where it must not mention, close, link, load or pass for our words."""

import re

from ..text import one_line, quoted

_GAP = "\u200b"
"""It has no width."""
_CLOSING = re.compile(
    r"(?i)\b(clos|fi|resol|reope)(?=(?:e[sd]?|x|xe[sd]|ve[sd]?|ns?|ned)\b(?::\s*|\s+|(?=#))\S*[#!/-]\d)"
)
_LINKING = re.compile(r"(?i)@|[#!](?=\d)|\bGH-(?=\d)|:(?=//)|\bwww(?=\.)")
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])")


def inert_line(text: str, limit: int = 900) -> str:
    """For inside a line, a heading or a table's cell."""
    line = _LINKING.sub(lambda found: found[0] + _GAP, _without_closing_keywords(one_line(text, limit)))
    return _MARKUP.sub(r"\\\g<0>", line).replace("&", "&amp;").replace("<", "&lt;")


def inert_block(text: str) -> str:
    """In a block of code, a forge makes nothing of a mention, of HTML or of `Fixes #1`."""
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    block = f"{fence}text\n{_without_closing_keywords(text)}\n{fence}"
    return quoted(block, len(block))


def _without_closing_keywords(text: str) -> str:
    """A merge by hand may copy the body into a commit message, where a block of code protects nothing."""
    return _CLOSING.sub(rf"\1{_GAP}", text)
