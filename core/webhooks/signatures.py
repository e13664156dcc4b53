"""Who has sent a delivery, and which repository it is about. Nothing else is ever taken from a body."""

import hmac
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args
from urllib.parse import parse_qs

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
        expected = hmac.new(secret.encode(errors="surrogateescape"), body, "sha256").hexdigest()
        return bool(secret) and hmac.compare_digest(expected.encode(), self.digest.encode())


def signature_in(headers: Mapping[str, str]) -> Signature | None:
    """The headers' names are in lower case. Gitea sends empty ones for a webhook that has no secret."""
    for sender, name in _HEADERS:
        if digest := headers.get(name, "").lower().removeprefix("sha256="):
            return Signature(sender, digest)
    return None


def repository_in(body: bytes) -> str | None:
    """In lower case. None if the body names none, as Linear's and some of an organization's do."""
    try:
        # GitHub's default content type is a form.
        payload = parse_qs(body.decode())["payload"][0] if body.startswith(b"payload=") else body
        return json.loads(payload)["repository"]["full_name"].lower()[:200]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
