"""The HTTP client for everything outside this machine."""

from functools import cache
from ssl import SSLContext

import httpx


def web_client(timeout: float) -> httpx.AsyncClient:
    """It follows no redirect, and takes no credential from ~/.netrc."""
    return httpx.AsyncClient(verify=_certificates(), timeout=timeout, auth=httpx.Auth())


@cache
def _certificates() -> SSLContext:
    """Loading them takes longer than a request."""
    return httpx.create_ssl_context()
