"""Why a request got no reply, in our own words: httpx's messages quote the URL and the headers, which hold secrets."""

import ssl
from collections.abc import Generator
from contextlib import contextmanager

import httpx

_BEFORE_SENDING: dict[type[Exception], str] = {
    httpx.ConnectTimeout: "connecting timed out",
    httpx.ConnectError: "cannot connect",
    httpx.ProxyError: "the proxy refused the connection",
}
_AFTER_SENDING: dict[type[Exception], str] = {
    httpx.WriteTimeout: "the server stopped reading",
    httpx.ReadError: "the connection broke",
    httpx.WriteError: "the connection broke",
    httpx.RemoteProtocolError: "the server hung up or did not answer in HTTP",
    httpx.DecodingError: "the answer cannot be decompressed",
}


class NoReply(Exception):
    sent = True
    """The request may have had its effect."""


class NotConnected(NoReply):
    sent = False


class Unsendable(NotConnected):
    """The request itself is at fault, so another try cannot help."""


class Silence(NoReply):
    """The server took the request, and did not answer in time."""


class TooLarge(NoReply):
    pass


class Astray(NoReply):
    """The server leads to another origin, or redirects without end."""

    def __init__(self, reason: str, to: str = "") -> None:
        super().__init__(reason)
        self.to = to
        """Outside text, which may echo a secret."""


@contextmanager
def explained() -> Generator[None]:
    """Around a request."""
    try:
        yield
    except (httpx.LocalProtocolError, UnicodeEncodeError):
        raise Unsendable("a header or a credential has characters that no header can hold") from None
    except UnicodeError:
        # httpx decodes the host of a redirect even if that is not followed.
        raise NoReply("a redirect or the proxy has an invalid host") from None
    except httpx.ReadTimeout:
        raise Silence("the server fell silent") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        reason = (_BEFORE_SENDING | _AFTER_SENDING).get(type(error), f"the request failed with {type(error).__name__}")
        raise (NotConnected if type(error) in _BEFORE_SENDING else NoReply)(reason + _cause(error)) from None


@contextmanager
def reading_network_variables() -> Generator[None]:
    """Around the making of a client."""
    try:
        yield
    except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
        raise NotConnected(f"the proxy or certificate variables cannot be used{_cause(error)}") from None


def _cause(error: BaseException | None) -> str:
    while error and not isinstance(error, OSError):
        error = error.__cause__ or error.__context__
    # The full text of a TLS error names the host.
    words = error.reason if isinstance(error, ssl.SSLError) else error and error.strerror
    return f": {words}" if words else ""
