"""http."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from ..adapters.http.child_request import BODY_BYTES, NoResponse, NotSent, Request, read_response, start_request
from ..adapters.process.children import Child
from ..core.documents.fields import IN_ANY_CASE, Format, Word
from ..core.pipelines.expressions import render_text, secrets_in
from ..core.pipelines.outcomes import Failed, Failure, failed
from ..core.text import one_line, quoted
from ..engine.steps.call import Call
from ..engine.steps.programs import once, read_secrets
from ..engine.steps.registry import step
from ..engine.steps.run import json_in

Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]


class HttpArgs(Format):
    url: str = Field(description="An `http` or `https` address")
    method: Annotated[Method, IN_ANY_CASE] | None = Field(
        default=None, description="By default POST with a body, and GET without"
    )
    headers: dict[str, Word] = Field(default={}, description="Sent with the request")
    query: dict[str, Word] = Field(default={}, description="Encoded and added to the URL")
    data: Any = Field(default=None, alias="json", description="A body, sent as JSON")
    body: Word | None = Field(default=None, description="A body, sent as it is")

    @model_validator(mode="after")
    def _can_be_sent(self) -> Self:
        if self.data is not None and self.body is not None:
            raise ValueError('"http" takes "json" or "body", not both')
        if not self.url.lower().startswith(("http://", "https://", "${{")):
            raise ValueError('"url" begins with http:// or https://')
        return self


class Responded(BaseModel):
    status: int
    headers: dict[str, str] = Field(description="By lower-case name")
    body: str
    parsed: Any = Field(serialization_alias="json", description="`body` read as JSON, or null")


@step("http", secret=("url", "headers", "query"))
async def http(args: HttpArgs, call: Call) -> Responded:
    """Make one request, and fail unless its status is 2xx. If a write gets no answer, the owner is asked."""
    text = args.body if args.data is None else json.dumps(args.data)
    method = args.method or ("GET" if text is None else "POST")
    # As written, since the real one may hold a secret.
    what = f"{method} {one_line(args.url)}"
    repeatable = call.setting.idempotent or method in ("GET", "HEAD")

    async def start(child: Child) -> None:
        call.mind_budget()
        secrets, scope = await read_secrets(call, secrets_in([args.url, args.headers, args.query])), call.scope()
        headers, query = (
            {n: render_text(v, scope, secrets.__getitem__) for n, v in given.items()}
            for given in (args.headers, args.query)
        )
        if args.data is not None and "content-type" not in map(str.lower, headers):
            headers["content-type"] = "application/json"
        url = render_text(args.url, scope, secrets.__getitem__)
        request = Request(method, url, headers, query, None if text is None else text.encode())
        start_request(child, request, call.checkout.env, list(secrets.values()))

    child, _ = await once(call, "http", what, start, idempotent=repeatable, restarts=repeatable)
    response = read_response(child)
    if isinstance(response, NoResponse) and not repeatable:
        raise failed(
            "unknown", f"{what} got no answer, and may or may not have had its effect: {response.reason}", "ask"
        )
    if isinstance(response, NotSent | NoResponse):
        raise failed("http", f"{what} failed: {response.reason}")
    if response.too_large:
        raise failed(
            "http", f"{what} answered {response.status} with more than the limit of {BODY_BYTES:,} bytes.", "person"
        )
    result = Responded(
        status=response.status, headers=response.headers, body=response.body, parsed=json_in(response.body)
    )
    if not 200 <= response.status < 300:
        message = f"{what} answered {response.status}. Its body, quoted:\n{quoted(response.body[:2000])}"
        raise Failed(Failure(kind="http", message=message, outputs=result.model_dump(mode="json", by_alias=True)))
    return result
