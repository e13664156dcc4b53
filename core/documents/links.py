"""Which addresses a view may link to, and the links of a plan."""

import re

from markdown_it import MarkdownIt

from ..text import one_line

MAX_LINKS = 20
_WEB = r"https?://[^\s\x00-\x1f\x7f-\x9f<>\"\\]+"


def web_url(url: str | None) -> str | None:
    """None for `javascript:`, and for anything else that is no web page."""
    return url if url and re.fullmatch(_WEB, url, re.IGNORECASE) else None


def links_in(markdown: str) -> dict[str, str]:
    """By address, what to call it. Code is left out."""
    found: dict[str, str] = {}
    for block in MarkdownIt().parse(markdown):
        target, words = None, ""
        for token in block.children or ():
            if token.type == "link_open":
                target, words = str(token.attrs["href"]), ""
            elif token.type == "link_close":
                if url := web_url(target):
                    found.setdefault(url, words or url)
                target = None
            elif target is not None:
                words += token.content
            elif token.type == "text":
                for url in (each.rstrip(".,;:!?)") for each in re.findall(_WEB, token.content)):
                    found.setdefault(url, url.partition("://")[2])
    return {url: one_line(words, 60) for url, words in list(found.items())[:MAX_LINKS]}
