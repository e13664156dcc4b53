"""Who has sent a delivery, and which repository it is about. Nothing else is ever taken from a body."""

import hmac
import json
from binascii import a2b_qp
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

Sender = Literal["github", "gitea", "linear"]
SENDERS: tuple[Sender, ...] = get_args(Sender)
NAMES: dict[Sender, str] = {"github": "GitHub", "gitea": "Gitea", "linear": "Linear"}

# Gitea and Forgejo send GitHub's header too, so that comes last.
_HEADERS: tuple[tuple[Sender, str], ...] = (
    ("gitea", "x-gitea-signature"),
    ("gitea", "x-forgejo-signature"),
    ("linear", "linear-signature"),
    ("github", "x-hub-signature-256"),
)


@dataclass(frozen=True)
class Signature:
    sender: Sender
    digest: str
    """For all three, the body's HMAC-SHA256 in hex."""

    def is_of(self, body: bytes, secret: str) -> bool:
        key = secret.encode(errors="surrogateescape")
        # Of a form, Gitea signs only the payload.
        signed = {body, _payload(body)} if self.sender == "gitea" else {body}
        expected = (hmac.new(key, each, "sha256").hexdigest() for each in signed)
        return bool(key) and any(hmac.compare_digest(each.encode(), self.digest.encode()) for each in expected)


def signature_in(headers: Mapping[str, str]) -> Signature | None:
    """The headers' names are in lower case. Gitea sends empty ones for a webhook that has no secret."""
    for sender, name in _HEADERS:
        if digest := headers.get(name, "").lower().removeprefix("sha256="):
            return Signature(sender, digest)
    return None


def repository_in(body: bytes) -> str | None:
    """In lower case. None if the body names none, as Linear's and some of an organization's do."""
    try:
        return json.loads(_payload(body))["repository"]["full_name"].lower()[:200]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _payload(body: bytes) -> bytes:
    """The JSON, which GitHub by default sends as a form's one field."""
    if not body.startswith(b"payload="):
        return body
    # Quoted-printable differs only in its escape character. `unquote` is too slow for a stranger's megabytes.
    return a2b_qp(body.removeprefix(b"payload=").replace(b"+", b" ").replace(b"%", b"="))
