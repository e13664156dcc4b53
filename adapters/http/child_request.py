"""An HTTP request as a child, so that it outlives the engine and is made once."""

import json
import sys
from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from ..process.children import Child, Exited, Launch
from ..process.environment import credentials_in
from ..process.masking import Mask

BODY_BYTES = 1_000_000
REDIRECTS = 5
PATIENCE = 60.0
"""Seconds for connecting, and for each read or write."""
TOTAL_SECONDS = 600.0

_OUTCOME = "outcome"
_NETWORK_VARIABLES = {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"}


@dataclass(frozen=True)
class Request:
    method: str
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(default_factory=dict[str, str], repr=False)
    query: Mapping[str, str] = field(default_factory=dict[str, str], repr=False)
    """Added to the URL's own."""
    body: bytes | None = None
    """It is stored in the child's directory, so it is no place for a secret."""


@dataclass(frozen=True)
class Response:
    """Of any status, also a redirect that was not followed."""

    status: int
    headers: dict[str, str]
    """By lower-case name."""
    body: str
    too_large: bool = False
    """The body had more than `BODY_BYTES`, and is left empty."""


@dataclass(frozen=True)
class NotSent:
    """Nothing reached the server, so another try is safe."""

    reason: str


@dataclass(frozen=True)
class NoResponse:
    """The request may have had its effect."""

    reason: str


def start_request(child: Child, request: Request, env: Mapping[str, str], secrets: Sequence[str]) -> None:
    """Make the request, unless this child has made it before."""
    orders = {
        "method": request.method,
        "url": request.url,
        "headers": dict(request.headers),
        "query": dict(request.query),
        "body_bytes": BODY_BYTES,
        "redirects": REDIRECTS,
        "patience": PATIENCE,
        "outcome": _OUTCOME,
    }
    mask = Mask([*secrets, *_logins(request), *credentials_in(env)], shortest=1)
    # The project's other variables, such as PYTHONPATH, are not meant for our Python.
    network = {name: value for name, value in env.items() if name.upper() in _NETWORK_VARIABLES}
    # Unlike its input, a child's environment never touches the disk.
    its_env = {**network, "LANEHERD_REQUEST": json.dumps(orders)}
    child.send("body", request.body or b"")
    child.close_input()
    argv = [sys.executable, "-P", "-m", f"{__package__}.child_program"]
    child.start(Launch(argv, child.directory, its_env, mask, TOTAL_SECONDS))


def read_response(child: Child) -> Response | NotSent | NoResponse:
    """Call it after the child has ended."""
    match child.state():
        case Exited(code=0):
            outcome = json.loads((child.directory / _OUTCOME).read_bytes())
        case Exited(code=127):
            return NotSent(child.stderr().strip())
        case Exited(timed_out=True):
            return NoResponse(f"no whole answer came within {TOTAL_SECONDS:g} seconds")
        case _:
            return NoResponse("the request was interrupted")
    if "reason" in outcome:
        return (NoResponse if outcome["sent"] else NotSent)(outcome["reason"])
    *fields, body = child.stdout().split("\0", 2 * outcome["headers"])
    return Response(outcome["status"], dict(zip(fields[::2], fields[1::2], strict=True)), body, outcome["too_large"])


def _logins(request: Request) -> set[str]:
    """A user and a password as they travel, and so as a server may echo them."""
    found: set[str] = set()
    for name, value in request.headers.items():
        scheme, _, credentials = value.strip().partition(" ")
        if name.lower().endswith("authorization") and scheme.lower() == "basic":
            found.add(credentials)
    # The child reports a URL that cannot be parsed.
    with suppress(ValueError):
        url = urlsplit(request.url)
        if url.username or url.password:
            found.add(b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode())
    return found
