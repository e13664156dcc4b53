"""Answering with a page, at once or when it has changed."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from http import HTTPStatus

from fastapi import Request
from fastapi.responses import HTMLResponse, Response
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException

from ...core.errors import Refusal
from ...core.hashes import short_hash
from ...engine.services import Services
from .assets import POLICY
from .rendering import compile_templates, render

HEADERS = {
    "content-security-policy": f"{POLICY}; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}
VERSION = "laneherd-version"
LONGEST_WAIT = 20
REST = 0.25
"""Between two drawings for one reader, however often the journal changes."""


async def live(
    request: Request,
    services: Services,
    draw: Callable[[], Awaitable[str]],
    every: float = LONGEST_WAIT,
    media_type: str = "text/html",
) -> Response:
    """A browser names the version that it has. `every` is for what changes without a word from the journal."""
    async for _ in redraws(services, LONGEST_WAIT, every):
        if await request.is_disconnected():
            break
        if (version := short_hash(page := await draw())) != request.headers.get(VERSION):
            return Response(page, 200, HEADERS | {VERSION: version}, media_type, BackgroundTask(compile_templates))
    return Response(status_code=204, headers=HEADERS)


async def redraws(services: Services, seconds: float, every: float) -> AsyncIterator[None]:
    """Yields at once, and then for so many seconds whenever a view may have changed."""
    deadline = time.monotonic() + seconds
    async for _ in services.journal.changes(every):
        yield
        if time.monotonic() > deadline:
            return
        await asyncio.sleep(REST)


def trouble(refusal: Refusal, status: int) -> Response:
    return HTMLResponse(render("trouble", refusal=refusal, status=status), status, HEADERS)


def wrong_address(error: HTTPException) -> Response:
    if error.status_code == HTTPStatus.FORBIDDEN:
        return trouble(Refusal(error.detail, "open the link that laneherd board prints"), error.status_code)
    return trouble(Refusal("there is no page at this address", "look at the overview"), error.status_code)
