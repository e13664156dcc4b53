"""Makes one request for `http_call` as a child's program.

What the server said goes to standard output, where the supervisor masks it: each header's name and value, then the
body, separated by NULs, which no secret can contain. Our own words and the status go to a file, where a secret such
as "0" cannot garble them.
"""

import json
import os
import ssl
import sys
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlencode

# httpx loads its command line and httpcore its async back ends if it can, which doubles the time to start.
cast(dict[str, object], sys.modules).update(dict.fromkeys(["httpx._main", "anyio", "trio"]))

import httpx  # noqa: E402

from ..process.disk import once_there_is_room, write_atomically  # noqa: E402

# The exceptions' own messages quote the URL and the headers.
_BEFORE_SENDING: dict[type[Exception], str] = {
    httpx.ConnectTimeout: "connecting timed out",
    httpx.ConnectError: "cannot connect",
    httpx.ProxyError: "the proxy refused the connection",
    httpx.LocalProtocolError: "the method or a header is not valid",
}
_AFTER_SENDING: dict[type[Exception], str] = {
    httpx.ReadTimeout: "the server fell silent",
    httpx.WriteTimeout: "the server stopped reading",
    httpx.ReadError: "the connection broke",
    httpx.WriteError: "the connection broke",
    httpx.RemoteProtocolError: "the server hung up or did not answer in HTTP",
    httpx.DecodingError: "the answer cannot be decompressed",
}


def call(orders: dict[str, Any], body: bytes) -> dict[str, object]:
    try:
        client = httpx.Client(timeout=orders["patience"])
    except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
        return {"sent": False, "reason": f"the proxy or certificate variables cannot be used{_cause(error)}"}
    try:
        request = _request(client, orders, body)
    except (ValueError, httpx.InvalidURL):
        return {"sent": False, "reason": "the URL is not a valid http or https URL"}
    answered = False
    try:
        response = client.send(request, stream=True)
        answered = True
        for _ in range(orders["redirects"] if request.method in ("GET", "HEAD") else 0):
            if not response.next_request or _origin(response.next_request.url) != _origin(request.url):
                break
            response.close()
            response = client.send(response.next_request, stream=True)
        return _relay(response, orders["body_bytes"])
    except Exception as error:
        reason = (_BEFORE_SENDING | _AFTER_SENDING).get(type(error), f"the request failed with {type(error).__name__}")
        return {"sent": answered or type(error) not in _BEFORE_SENDING, "reason": reason + _cause(error)}


def _request(client: httpx.Client, orders: dict[str, Any], body: bytes) -> httpx.Request:
    url = httpx.URL(orders["url"])
    # The resolver would raise the same about a host, and wrap a port around.
    url.raw_host.decode().encode("idna")
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 2**16:
        raise ValueError
    if orders["query"]:
        url = url.copy_with(query=b"&".join(filter(None, [url.query, urlencode(orders["query"]).encode()])))
    headers = [
        (os.fsencode(name), os.fsencode(value.strip()))
        for name, value in orders["headers"].items()
        # A wrong length would be found out only after the headers have left.
        if name.lower() not in ("content-length", "transfer-encoding")
    ]
    return client.build_request(orders["method"], url, headers=headers, content=body)


def _origin(url: httpx.URL) -> tuple[str, bytes]:
    return url.scheme, url.netloc


def _relay(response: httpx.Response, limit: int) -> dict[str, object]:
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > limit:
            break
    too_large = len(body) > limit
    text = "" if too_large else body.decode(response.encoding or "utf-8", errors="replace")
    headers = dict(response.headers)
    sys.stdout.buffer.write("\0".join([*(part for header in headers.items() for part in header), text]).encode())
    return {"status": response.status_code, "headers": len(headers), "too_large": too_large}


def _cause(error: BaseException | None) -> str:
    while error and not isinstance(error, OSError):
        error = error.__cause__ or error.__context__
    # The full text of a TLS error names the host.
    words = error.reason if isinstance(error, ssl.SSLError) else error and error.strerror
    return f": {words}" if words else ""


def main() -> None:
    orders = json.loads(os.environ["LANEHERD_REQUEST"])
    outcome = call(orders, sys.stdin.buffer.read())
    once_there_is_room(lambda: write_atomically(Path(orders["outcome"]), json.dumps(outcome)))


if __name__ == "__main__":
    main()
