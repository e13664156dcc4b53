"""From one page to the next."""

from dataclasses import dataclass, replace
from typing import Any

import httpx

from ..core.pipelines.expressions import is_true
from ..core.sources.source_format import Http, Paging
from .faults import Unread
from .service import SourceReply, SourceRequest


@dataclass(frozen=True)
class PagingState:
    pages: int = 0
    entries: int = 0
    latest: int = 0
    """The entries of the last page."""

    def after(self, entries: int) -> "PagingState":
        return PagingState(self.pages + 1, self.entries + entries, entries)


def next_request(http: Http, first: SourceRequest, reply: SourceReply, progress: PagingState) -> SourceRequest | None:
    """None after the last page."""
    paging = http.paging
    if paging is None or (paging.more and not _has_more(paging.more, reply)):
        return None
    marker = _marker(paging, reply, progress)
    if marker in (None, ""):
        if paging.more:
            raise Unread("the reply says that there is more, and not where")
        return None
    if paging.by == "link":
        try:
            return replace(first, url=reply.url.join(str(marker)))
        except (httpx.InvalidURL, ValueError):
            raise Unread("the link to the next page is no URL") from None
    asked = {str(paging.param): marker}
    if http.graphql:
        return replace(first, body=first.body | {"variables": first.body["variables"] | asked})
    if first.body is not None:
        return replace(first, body=first.body | asked)
    return replace(first, url=first.url.copy_merge_params(asked))


def _has_more(expression: str, reply: SourceReply) -> bool:
    more = reply.evaluate("paging.more", expression)
    if more is None:
        raise Unread('the reply does not say whether there is more: "paging.more" is null')
    return is_true(more)


def _marker(paging: Paging, reply: SourceReply, progress: PagingState) -> Any:
    if paging.next:
        return reply.evaluate("paging.next", paging.next)
    if paging.by == "link":
        return (reply.functions.link or {}).get("url")
    if paging.total:
        total = reply.evaluate("paging.total", paging.total)
        if not str(total).isdecimal():
            raise Unread('"paging.total" is no number')
        if progress.entries >= int(total):
            return None
        if not progress.latest:
            raise Unread(f"the pages end after {progress.entries} of {int(total)} entries")
    if not progress.latest:
        return None
    return progress.entries if paging.by == "offset" else progress.pages + 1
