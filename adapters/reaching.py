"""Asking whether a web address answers."""

import asyncio

import httpx

from ..core.text import one_line

TIMEOUT = 10


async def status_of(url: str) -> int | str:
    """Or why there is none. It sends no credential, follows no redirect and reads no body."""
    try:
        client = httpx.AsyncClient(auth=httpx.Auth(), timeout=None)
        async with asyncio.timeout(TIMEOUT), client, client.stream("GET", url) as response:
            return response.status_code
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError, ValueError, OverflowError) as error:
        return one_line(str(error)) or type(error).__name__
