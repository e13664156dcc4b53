"""How a turn has ended, by the error that Codex gives for it."""

from http import HTTPStatus
from typing import Any

from ....core.agents.provider import Trouble
from ..reports import Ending
from ..troubles import trouble_of

_BY_CODE: dict[str, Trouble] = {
    **dict.fromkeys(("serverOverloaded", "internalServerError"), "outage"),
    **dict.fromkeys(("flexUnavailable", "policyCapacityUnavailable"), "outage"),
    "unauthorized": "login",
    **dict.fromkeys((f"{whose}SpendLimitExceeded" for whose in ("apiKey", "project", "organization")), "credit"),
    "contextWindowExceeded": "too_long",
}
_BY_BEGINNING: list[tuple[str, str, Trouble | None]] = [
    ("usageLimitExceeded", "Quota exceeded.", "credit"),
    ("usageLimitExceeded", "To use Codex with your ChatGPT plan", "credit"),
    ("other", "Missing environment variable", "login"),
    # The provider has ended the answer on purpose, as its content filter does.
    ("other", "stream disconnected before completion: Incomplete response", None),
    ("other", "stream disconnected before completion", "outage"),
    ("other", "request timed out", "outage"),
]
"""Where one code stands for several causes, Codex's own first words tell them apart. The first that fits counts."""
_NO_CREDIT = ("Your workspace is out of credits", "You hit your spend cap")
_OF_A_CONNECTION = (
    *("httpConnectionFailed", "responseStreamConnectionFailed"),
    *("responseStreamDisconnected", "responseTooManyFailedAttempts"),
)


def ending_of(error: Any, reset: float | None) -> Ending:
    """`reset` is that of the windows which are used up."""
    message: str = error.get("message", "")
    code, status = _code_of(error.get("codexErrorInfo"))
    trouble = _trouble(code, status, message, reset)
    if not trouble and (code.endswith("LimitExceeded") or status == HTTPStatus.TOO_MANY_REQUESTS):
        return Ending("limited", reset=reset)
    said = ": ".join(filter(None, [message, error.get("additionalDetails")]))
    return Ending("failed", f"Codex failed: {said}", trouble=trouble)


def _code_of(info: Any) -> tuple[str, int | None]:
    for code in _OF_A_CONNECTION:
        if not isinstance(info, str | None) and code in info:
            return code, info[code].get("httpStatusCode")
    return info if isinstance(info, str) else "", None


def _trouble(code: str, status: int | None, message: str, reset: float | None) -> Trouble | None:
    if code in _OF_A_CONNECTION:
        return trouble_of(status) if status and status >= HTTPStatus.BAD_REQUEST else "outage"
    if code == "usageLimitExceeded" and reset is None and message.startswith(_NO_CREDIT):
        return "credit"
    for its, beginning, trouble in _BY_BEGINNING:
        if its == code and message.startswith(beginning):
            return trouble
    return _BY_CODE.get(code)
