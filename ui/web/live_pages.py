"""Answering with a page, at once or when it has changed."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from fastapi import Request
from fastapi.responses import HTMLResponse, Response

from ...core.errors import Refusal
from ...core.hashes import short_hash
from ...engine.services import Services
from .rendering import POLICY, render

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
    request: Request, services: Services, draw: Callable[[], Awaitable[str]], every: float = LONGEST_WAIT
) -> Response:
    """A browser names the version that it has. `every` is for what changes without a word from the journal."""
    deadline = time.monotonic() + LONGEST_WAIT
    async for _ in services.journal.changes(every):
        if await request.is_disconnected():
            break
        if (version := short_hash(page := await draw())) != request.headers.get(VERSION):
            return HTMLResponse(page, headers=HEADERS | {VERSION: version})
        if time.monotonic() > deadline:
            break
        await asyncio.sleep(REST)
    return Response(status_code=204, headers=HEADERS)


def trouble(refusal: Refusal, status: int) -> Response:
    return HTMLResponse(render("trouble", refusal=refusal, status=status), status, HEADERS)
