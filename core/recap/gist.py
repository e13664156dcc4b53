"""The line that stands for an agent's closing words where there is room for no more."""

from itertools import pairwise

from markdown_it import MarkdownIt

_READ = 2000
_PARSER = MarkdownIt("js-default")


def gist_of(message: str) -> str:
    """Its first paragraph or list item, since agents tend to begin with a heading such as "Summary"."""
    tokens = _PARSER.parse(message[:_READ])
    return next((text.content for block, text in pairwise(tokens) if block.type == "paragraph_open"), message)
