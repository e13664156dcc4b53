"""HTTP to everything outside this machine: the client, and what is the same for every service."""

import asyncio
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from ssl import SSLContext

import httpx

from ...core.text import one_line

LONGEST_WAIT = 3600
_PROBE_SECONDS = 10


def web_client(timeout: float | None) -> httpx.AsyncClient:
    """It follows no redirect, and takes no credential from ~/.netrc."""
    return httpx.AsyncClient(verify=_certificates(), timeout=timeout, auth=httpx.Auth())


def origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"


def asked_wait(headers: httpx.Headers, now: float) -> float | None:
    """Retry-After is seconds or a date. A rate limit's reset is seconds since 1970."""
    header = headers.get("retry-after", "")
    with suppress(ValueError, OverflowError):
        if not header and headers.get("x-ratelimit-remaining") == "0":
            seconds = max(1, int(headers.get("x-ratelimit-reset", "")) - now)
        elif header.replace(".", "", 1).isdecimal():
            seconds = float(header)
        else:
            seconds = parsedate_to_datetime(header).timestamp() - now
        return min(max(0, seconds), LONGEST_WAIT)
    return None


async def status_of(url: str) -> int | str:
    """Or why there is none. It sends no credential, follows no redirect and reads no body."""
    try:
        async with asyncio.timeout(_PROBE_SECONDS), web_client(None) as client, client.stream("GET", url) as response:
            return response.status_code
    except (httpx.HTTPError, httpx.InvalidURL, TimeoutError, ValueError, OverflowError) as error:
        return one_line(str(error)) or type(error).__name__


@cache
def _certificates() -> SSLContext:
    """Loading them takes longer than a request."""
    return httpx.create_ssl_context()
