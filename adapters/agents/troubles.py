"""What a provider's error means, whichever program passes it on."""

import re
from collections.abc import Iterable
from http import HTTPStatus

from ...core.agents.provider import Trouble

RETRY_PATIENCE = 60
"""Seconds. A program that is still retrying after so long is stopped at its next failure, and the engine waits."""

_BY_CODE: dict[str, Trouble] = {
    **dict.fromkeys(("overloaded_error", "server_is_overloaded", "server_error", "timeout_error"), "outage"),
    **dict.fromkeys(("authentication_error", "invalid_api_key", "token_expired"), "login"),
    **dict.fromkeys(("billing_error", "insufficient_quota", "usage_not_included"), "credit"),
    **dict.fromkeys(("enforced_spend_limit_reached", "contract_spend_limit_reached"), "credit"),
    **dict.fromkeys(("context_length_exceeded", "request_too_large"), "too_long"),
}
_BY_STATUS: dict[int | None, Trouble] = {
    HTTPStatus.UNAUTHORIZED: "login",
    HTTPStatus.PAYMENT_REQUIRED: "credit",
    HTTPStatus.FORBIDDEN: "login",
    HTTPStatus.REQUEST_TIMEOUT: "outage",
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: "too_long",
}
# Anthropic gives these the code of any bad request. Only the beginning counts, since the rest may quote the request.
_NO_CREDIT = re.compile(r"Your credit balance is too low|You have reached your specified (workspace )?API usage limits")


def trouble_of(status: int | None, codes: Iterable[object] = (), providers_message: str = "") -> Trouble | None:
    for code in codes:
        if isinstance(code, str) and code in _BY_CODE:
            return _BY_CODE[code]
    if status and status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return "outage"
    return "credit" if status and _NO_CREDIT.match(providers_message) else _BY_STATUS.get(status)
