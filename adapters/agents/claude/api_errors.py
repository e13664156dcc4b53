"""The message that Claude Code writes in the model's place when a request has failed for good."""

from http import HTTPStatus
from typing import Any

from pydantic import AliasGenerator, BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from ....core.agents.provider import Trouble
from ..troubles import trouble_of

_NOT_STORED = "message_over_context_limit"
_BY_OWN_CODE: dict[str | None, Trouble] = {
    # A 200 that is no answer comes from something on the way, such as a proxy's error page.
    **dict.fromkeys(("server_error", "overloaded", "connection_failed", "unexpected_response"), "outage"),
    **dict.fromkeys(("authentication_failed", "oauth_org_not_allowed", "cloud_credential_error"), "login"),
    **dict.fromkeys(("account_on_hold", "verification_required", "org_disabled_credential"), "login"),
    **dict.fromkeys(("billing_error", "model_requires_usage_credits", "long_context_credits_required"), "credit"),
    **dict.fromkeys(("prompt_too_long", "request_too_large", _NOT_STORED), "too_long"),
}


class ApiError(BaseModel):
    """Its output has these names in snake case, and its log in camel case."""

    model_config = ConfigDict(alias_generator=AliasGenerator(to_camel), populate_by_name=True)

    error: str | None = None
    api_error: str | None = None
    api_error_code: str | None = None
    api_error_type: str | None = None
    api_error_status: int | None = None
    api_error_params: dict[str, Any] = {}
    message: dict[str, Any] = {}

    @property
    def text(self) -> str:
        return " ".join(block.get("text", "") for block in self.message.get("content", ()))

    @property
    def reset(self) -> float | None:
        match self.api_error_params:
            case {"rate_limit_info": {"resetsAt": int(reset) | float(reset)}}:
                return reset
            case _:
                return None

    @property
    def is_a_limit(self) -> bool:
        is_refused = self.error == "rate_limit" or self.api_error_status == HTTPStatus.TOO_MANY_REQUESTS
        return self.reset is not None or (is_refused and self.trouble is None)

    @property
    def has_lost_the_prompt(self) -> bool:
        return self.api_error == _NOT_STORED

    @property
    def trouble(self) -> Trouble | None:
        if own := _BY_OWN_CODE.get(self.api_error) or _BY_OWN_CODE.get(self.error):
            return own
        # Where compacting would not help, it gives no code.
        if "context_full" in self.api_error_params or self.text.startswith("Prompt is too long"):
            return "too_long"
        said = str(self.api_error_params.get("server_message", ""))
        return trouble_of(self.api_error_status, (self.api_error_code, self.api_error_type), said)
