"""Asking the one service of a source: redirects, transient faults, and failures that hide in a 200."""

import json
import time
from asyncio import sleep
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import httpx
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt

from ..adapters.http.client import asked_wait, origin
from ..core.pipelines.expressions import BadExpression, bare, evaluate, is_true
from ..core.sources.field_functions import FieldFunctions
from ..core.sources.source_format import Http
from ..core.sources.source_news import as_text
from .faults import TransientFault, Unread

TRIES = 4
FIRST_WAIT = 0.5
SHORT_WAIT = 60
"""A rate limit that ends sooner is waited out in place."""
REDIRECTS = 5
REPLY_BYTES = 20_000_000
_GRAPHQL_ERROR = "errors[0].message || errors"


@dataclass(frozen=True)
class SourceRequest:
    url: httpx.URL = field(repr=False)
    method: str = "GET"
    body: Any = field(default=None, repr=False)


@dataclass(frozen=True)
class SourceReply:
    data: Any = field(repr=False)
    functions: FieldFunctions = field(default_factory=FieldFunctions, repr=False)
    url: httpx.URL = field(default=httpx.URL(), repr=False)
    unchanged: bool = False

    def evaluate(self, key: str, expression: str) -> Any:
        try:
            return evaluate(bare(expression), self.data, self.functions)
        except BadExpression as error:
            raise Unread(f'"{key}" does not fit the reply', error.in_full) from None


@dataclass
class Service:
    client: httpx.AsyncClient
    http: Http
    home: httpx.URL = field(repr=False)
    """No request goes to another scheme, host or port."""
    headers: Mapping[str, str] = field(repr=False)
    show: Callable[[str], None]

    async def ask(self, request: SourceRequest, etag: str | None = None) -> SourceReply:
        retrying = AsyncRetrying(
            retry=retry_if_exception(
                lambda error: isinstance(error, TransientFault) and (error.wait or 0) <= SHORT_WAIT
            ),
            stop=stop_after_attempt(TRIES),
            wait=_pause,
            sleep=sleep,
            reraise=True,
        )
        return await retrying(self._once, request, etag)

    async def _once(self, request: SourceRequest, etag: str | None) -> SourceReply:
        try:
            response, content = await self._follow(request, {"if-none-match": etag} if etag else {})
        except (httpx.LocalProtocolError, UnicodeError):
            # The message would show the header.
            raise Unread("a header or a credential has characters that no header can hold") from None
        except httpx.HTTPError as error:
            raise TransientFault(f"the service does not answer ({type(error).__name__})", str(error)) from None
        functions = FieldFunctions(dict(response.headers), response.links.get("next"))
        status = response.status_code
        if etag and status == 304:
            return SourceReply(None, functions, response.url, unchanged=True)
        text = content.decode("utf-8-sig", "replace")
        self.show(text)
        try:
            reply, is_json = SourceReply(parsed(text), functions, response.url), True
        except Unread:
            reply, is_json = SourceReply({}, functions, response.url), False
        wait = asked_wait(response.headers, time.time())
        said = text if is_json else ""
        if status in (408, 429) or status >= 500 or (status == 403 and wait is not None):
            raise TransientFault(f"the service answered {status}", said, wait)
        error = self._says("error", self.http.error or _GRAPHQL_ERROR * bool(self.http.graphql), reply, response)
        said = said if error is None else "" if error is True else as_text(error)
        if self._says("transient", self.http.transient, reply, response) is not None:
            raise TransientFault("the service asks to try later", said, wait)
        if status == 404:
            raise Unread("the service answered 404; check the address", f"{response.url.path} {said}")
        if not response.is_success:
            raise Unread(f"the service answered {status}" + "; check the credential" * (status in (401, 403)), said)
        if error is not None:
            raise Unread("the service reports an error", said)
        if not is_json:
            raise Unread("the reply is not JSON", response.headers.get("content-type", ""))
        return reply

    def _says(self, key: str, expression: str | None, reply: SourceReply, response: httpx.Response) -> Any:
        """None unless it is true. The body of a refusal may have any shape."""
        with suppress(*() if response.is_success else (Unread,)):
            if expression and is_true(value := reply.evaluate(key, expression)):
                return value
        return None

    async def _follow(self, request: SourceRequest, headers: Mapping[str, str]) -> tuple[httpx.Response, bytearray]:
        usual = httpx.Headers({"accept": "application/json", **headers})
        usual.update(self.headers)
        outgoing = self.client.build_request(request.method, request.url, headers=usual, json=request.body)
        for _ in range(REDIRECTS + 1):
            if origin(outgoing.url) != origin(self.home):
                raise Unread("the service points to another host, which is not followed", origin(outgoing.url))
            response = await self.client.send(outgoing, stream=True)
            try:
                if response.next_request is None:
                    return response, await _bounded(response)
            finally:
                await response.aclose()
            outgoing = response.next_request
        raise Unread(f"the service redirects more than {REDIRECTS} times")


def parsed(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        raise Unread("the output is not JSON") from None


async def _bounded(response: httpx.Response) -> bytearray:
    content = bytearray()
    async for chunk in response.aiter_bytes():
        content += chunk
        if len(content) > REPLY_BYTES:
            raise Unread(f"a reply has more than the limit of {REPLY_BYTES:,} bytes")
    return content


def _pause(state: RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    wanted = error.wait if isinstance(error, Unread) else None
    return FIRST_WAIT * 2 ** (state.attempt_number - 1) if wanted is None else wanted
