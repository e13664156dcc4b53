"""Checks and compares web addresses."""

import httpx

from .faults import Unsendable


def web_url(text: str | httpx.URL, query: bytes | None = None) -> httpx.URL:
    """`query` replaces its own."""
    try:
        url = httpx.URL(text) if query is None else httpx.URL(text, query=query)
        # The resolver would raise the same about a host, and wrap a port around.
        url.raw_host.decode().encode("idna")
        if url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 2**16:
            return url
    except (httpx.InvalidURL, ValueError):
        pass
    raise Unsendable("the URL is not a valid http or https URL")


def origin(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"
