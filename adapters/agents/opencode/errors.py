"""How a turn has ended, by the error that OpenCode gives for it."""

import json
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from ....core.agents.provider import Trouble
from ....core.text import one_line
from ..reports import Ending
from ..troubles import trouble_of

OVERFLOW = "ContextOverflowError"
_BY_NAME: dict[str, Trouble] = {"ProviderAuthError": "login", OVERFLOW: "too_long"}
_NOT_RENEWED = ("Token refresh failed: 400", "Token refresh failed: 401", "Token refresh failed: 403")


def ending_of(error: Any, *, was_retried: bool = False) -> Ending:
    about = error.get("data", {})
    if error["name"] == "MessageAbortedError":
        return Ending("interrupted")
    status, message = about.get("statusCode"), about.get("message") or error["name"]
    # An error in the middle of a stream has its body for a message.
    trouble = _BY_NAME.get(error["name"]) or trouble_of(status, _codes(about.get("responseBody") or message), message)
    if not trouble and status == HTTPStatus.TOO_MANY_REQUESTS:
        return Ending("limited")
    if not trouble and message.removeprefix("Error: ").startswith(_NOT_RENEWED):
        trouble = "login"
    if not trouble and (status or 0) < HTTPStatus.BAD_REQUEST and about.get("isRetryable", was_retried):
        trouble = "outage"
    return failure(message, trouble)


def failure(message: str, trouble: Trouble | None) -> Ending:
    return Ending("failed", f"OpenCode failed: {one_line(message, 2000)}", trouble=trouble)


def _codes(body: str) -> list[object]:
    with suppress(ValueError, AttributeError):
        whole = json.loads(body)
        error = whole.get("error", whole)
        codes = [error.get("code"), error.get("type")]
        with suppress(LookupError, TypeError):
            codes.append(error["details"]["error_code"])
        return codes
    return []
