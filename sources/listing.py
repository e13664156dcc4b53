"""Reading all pages of an `http` source."""

import asyncio
import json
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import httpx

from ..adapters.http.faults import Unsendable
from ..adapters.http.urls import web_url
from ..core.hashes import short_hash
from ..core.pipelines.expressions import is_true
from ..core.sources.source_format import Http
from ..core.sources.source_news import Entry
from .faults import Unread
from .mapping import Mapper
from .paging import PagingState, next_request
from .service import Service, SourceReply, SourceRequest

MAX_PAGES = 2000
MAX_ENTRIES = 50_000


@dataclass(frozen=True)
class _Page:
    etag: str
    ids: tuple[str, ...]
    next: SourceRequest | None


@dataclass
class Memory:
    """What spares requests at the next read. It is never written down: a link to a page may hold a credential."""

    pages: dict[str, _Page] = field(default_factory=dict[str, _Page], repr=False)
    detailed: set[str] = field(default_factory=set[str])
    """The hashes of the items whose `detail` was asked for."""


@dataclass
class Listing:
    entries: list[Entry] = field(default_factory=list[Entry])
    unchanged: list[str] = field(default_factory=list[str])
    """The ids of further entries, which are as they were at the last read."""
    memory: Memory = field(default_factory=Memory)
    origin: str = ""

    def refuse_too_many(self, further: int) -> None:
        if len(self.entries) + len(self.unchanged) + further > MAX_ENTRIES:
            raise Unread(f"there are more than the limit of {MAX_ENTRIES:,} entries")


Filling = Callable[[Any], Any]
"""Puts inputs and secrets into a value."""


def first_request(http: Http, fill: Filling) -> SourceRequest:
    body = fill(http.body)
    if http.graphql:
        body = {"query": http.graphql.query, "variables": fill(http.graphql.variables)}
    return SourceRequest(
        source_url(fill(http.url), fill(http.query)), http.method or ("GET" if body is None else "POST"), body
    )


def headers_of(http: Http, fill: Filling) -> dict[str, str]:
    headers = {name.lower(): str(value).strip() for name, value in fill(http.headers).items() if value is not None}
    if http.auth and (token := fill(http.auth.bearer)):
        headers["authorization"] = f"Bearer {token}"
    elif http.auth and (user := fill(http.auth.username)):
        pair = f"{user}:{fill(http.auth.password) or ''}".encode(errors="surrogateescape")
        headers["authorization"] = f"Basic {b64encode(pair).decode()}"
    return headers


async def read_pages(service: Service, first: SourceRequest, mapper: Mapper, known: Memory, listing: Listing) -> None:
    request, progress = first, PagingState()
    asked, answered = set[str](), set[str]()
    while request:
        key = short_hash(f"{request.url} {request.body}")
        if key in asked:
            raise Unread("the pages go round in a circle")
        if progress.pages >= MAX_PAGES:
            raise Unread(f"there are more than the limit of {MAX_PAGES:,} pages")
        asked.add(key)
        page = known.pages.get(key)
        reply = await service.ask(request, page and page.etag)
        if page and reply.unchanged and _has_grown(service.http, page, reply):
            reply = await service.ask(request)
        if page and reply.unchanged:
            listing.unchanged += page.ids
            progress = progress.after(len(page.ids))
        else:
            ids = await _take(service, mapper.items(reply), mapper, known, listing)
            if any(ids) and short_hash(str(ids)) in answered:
                raise Unread('the service gives the same page again; check "paging"')
            answered.add(short_hash(str(ids)))
            progress = progress.after(len(ids))
            etag = reply.functions.headers.get("etag", "") if request.method == "GET" else ""
            page = _Page(etag, ids, next_request(service.http, first, reply, progress))
        if page.etag:
            listing.memory.pages[key] = page
        request = page.next


def _has_grown(http: Http, page: _Page, reply: SourceReply) -> bool:
    """An ETag covers the body, and not the header that points to a further page."""
    if not (paging := http.paging) or page.next:
        return False
    return "header(" in f"{paging.next} {paging.more} {paging.total}" or bool(reply.functions.link)


async def _take(service: Service, items: list[Any], mapper: Mapper, known: Memory, listing: Listing) -> tuple[str, ...]:
    listing.refuse_too_many(len(items))
    detail = service.http.detail
    entries = await asyncio.to_thread(lambda: [mapper.entry(item) for item in items])
    for item, entry in zip(items, entries, strict=True):
        scope = mapper.scope(item)
        if not detail or (
            detail.condition and not is_true(mapper.value("detail.if", detail.condition, scope, bare=True))
        ):
            listing.entries.append(entry)
            continue
        listing.memory.detailed.add(key := short_hash(json.dumps(item)))
        if key in known.detailed:
            listing.unchanged.append(entry["id"])
        else:
            url = source_url(
                mapper.value("detail.url", detail.url, scope), mapper.value("detail.query", detail.query, scope)
            )
            listing.entries.append(mapper.entry(item, (await service.ask(SourceRequest(url))).data))
    return tuple(entry["id"] for entry in entries)


def source_url(written: Any, query: dict[str, Any]) -> httpx.URL:
    try:
        url = web_url(str(written).strip())
        if given := {name: value for name, value in query.items() if value is not None}:
            url = web_url(url, str(url.params.merge(given)).encode())
    except Unsendable as fault:
        raise Unread(str(fault)) from None
    if url.userinfo:
        raise Unread('the URL holds a credential; put that under "auth"')
    return url
