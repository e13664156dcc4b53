"""Makes one request for the `http` step, as a child. It blocks, since the engine's client would slow its start.

What the server said goes to standard output, where the supervisor masks it: each header's name and value, then the
body, separated by NULs, which no secret can contain. Our own words and the status go to a file, where a secret such
as "0" cannot garble them.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlencode

# httpx loads its command line and httpcore its async back ends if it can, which doubles the time to start.
cast(dict[str, object], sys.modules).update(dict.fromkeys(["httpx._main", "anyio", "trio"]))

import httpx  # noqa: E402

from ..process.disk import once_there_is_room, write_atomically  # noqa: E402
from .faults import NoReply, explained, reading_network_variables  # noqa: E402
from .urls import origin, web_url  # noqa: E402


def call(orders: dict[str, Any], body: bytes) -> dict[str, object]:
    answered = False
    try:
        with reading_network_variables():
            client = httpx.Client(timeout=orders["patience"])
        with explained():
            request = _request(client, orders, body)
            response = client.send(request, stream=True)
            answered = True
            for _ in range(orders["redirects"] if request.method in ("GET", "HEAD") else 0):
                if not response.next_request or origin(response.next_request.url) != origin(request.url):
                    break
                response.close()
                response = client.send(response.next_request, stream=True)
            return _relay(response, orders["body_bytes"])
    except NoReply as fault:
        return {"sent": answered or fault.sent, "reason": str(fault)}
    except Exception as error:
        return {"sent": True, "reason": f"the request failed with {type(error).__name__}"}


def _request(client: httpx.Client, orders: dict[str, Any], body: bytes) -> httpx.Request:
    url = web_url(orders["url"])
    if orders["query"]:
        url = web_url(url, b"&".join(filter(None, [url.query, urlencode(orders["query"]).encode()])))
    headers = [
        (os.fsencode(name), os.fsencode(value.strip()))
        for name, value in orders["headers"].items()
        # A wrong length would be found out only after the headers have left.
        if name.lower() not in ("content-length", "transfer-encoding")
    ]
    return client.build_request(orders["method"], url, headers=headers, content=body)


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


def main() -> None:
    orders = json.loads(os.environ["LANEHERD_REQUEST"])
    outcome = call(orders, sys.stdin.buffer.read())
    once_there_is_room(lambda: write_atomically(Path(orders["outcome"]), json.dumps(outcome)))


if __name__ == "__main__":
    main()
