"""Markdown from outside as HTML that does nothing: it fetches nothing, and cannot pass for a part of the page."""

import re
from collections.abc import Iterator
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from ...core.documents.links import web_url
from ...core.text import ends_of, plain

MAX_LENGTH = 100_000


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(web_url(url))


def _parser(*disabled: str) -> MarkdownIt:
    # Without `image`, a picture is a link. A `reference` would hide its line from the reader, and
    # `lheading` would take the rules in a program's output for underlines.
    parser = _Parser("commonmark", {"html": False, "breaks": True})
    return parser.enable(["table", "strikethrough"]).disable(["image", "reference", "lheading", *disabled])


BLOCKS, _LINE = _parser(), _parser("autolink")
_HEADING_MARK = re.compile(r"(?:^|(?<= )(?=##))#{1,6} ")


@lru_cache(256)
def markdown(text: str) -> Markup:
    """For an element of the class `prose`."""
    return _html(BLOCKS.parse(ends_of(plain(text), MAX_LENGTH)))


@lru_cache(1024)
def inline_markdown(text: str) -> Markup:
    """For a title, which may stand inside a link, or for paragraphs that were put on one line."""
    tokens, host = _LINE.parseInline(_HEADING_MARK.sub("", ends_of(plain(text), MAX_LENGTH))), ""
    for token in _walk(tokens):
        if token.type == "link_open":
            token.type, host = "text", _host_of(token)
        elif token.type == "link_close":
            token.type, token.content = "text", f" ({host})"
    return _html(tokens)


def _host_of(link: Token) -> str:
    return re.split("[/?#]", str(link.attrs["href"]))[2].rpartition("@")[2]


def _html(tokens: list[Token]) -> Markup:
    for token in _walk(tokens):
        _tame(token)
    # Once more, for what an entity such as &#x202e; has spelled.
    return Markup(plain(BLOCKS.renderer.render(tokens, BLOCKS.options, {})))


def _walk(tokens: list[Token]) -> Iterator[Token]:
    for token in tokens:
        yield token
        yield from token.children or ()


def _tame(token: Token) -> None:
    if token.type.startswith("heading"):
        token.tag, token.attrs = "p", {"class": "title"} if token.nesting > 0 else {}
    elif token.type == "link_open":
        token.attrs = {"href": token.attrs["href"], "rel": "noreferrer", "target": "_blank"}
        if token.markup != "autolink":
            # A link's words can name another place than it leads to.
            token.attrs["data-host"] = _host_of(token)
    elif token.type == "code_inline":
        token.attrs = {"class": "span"}
    elif token.type.startswith("strong") and token.markup == "__":
        # Among programmers that is __init__.py, and not bold.
        token.type, token.content = "text", "__"
    elif token.type in ("fence", "th_open", "td_open"):
        token.info, token.attrs = "", {}
