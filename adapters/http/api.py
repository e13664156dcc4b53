"""Calling the API of a forge or a tracker: its rate limits, transient faults, and writes that must not happen twice."""

import asyncio
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Collection, Generator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import httpx
from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from ...core.errors import Refusal
from ...core.text import one_line
from ...core.times import clock_time
from ..process.masking import Mask
from .client import LONGEST_WAIT, asked_wait, origin, web_client

T = TypeVar("T")

TRIES = 3
TIMEOUT = 30
MAX_PAGES = 100
SHORT_WAIT = 10
"""A rate limit that ends sooner than this is waited out in place."""
FIRST_BACK_OFF = 60
MAX_DOWNLOAD = 256 * 2**20
DOWNLOAD_KEPT = 4 * 2**20
FORGE = "the forge"


class Unreachable(Refusal):
    """An outage, a rate limit or a bad token: it parks the work, and is no agent's to repair."""

    def __init__(self, cause: str, until: float | None = None) -> None:
        super().__init__(cause, "check the network, the service and its token; laneherd goes on by itself")
        self.until = until


class Transient(Unreachable):
    """Worth another try at once."""


class TimedOut(Transient):
    """A smaller request may get through."""


class Declined(Refusal):
    """It understood, and said no."""

    def __init__(self, status: int, reason: str, who: str = FORGE) -> None:
        super().__init__(f"{who} answered {status}: {reason}", f"put that right on {who}, or in the config")
        self.status = status
        self.reason = reason


@dataclass
class Api:
    """One for each service and token, since it remembers the rate limit."""

    url: str
    token: str = field(repr=False)
    headers: Mapping[str, str] = field(default_factory=dict[str, str])
    clock: Callable[[], float] = time.time
    sleep: Callable[[float], Awaitable[None]] = asyncio.sleep
    write_gap: float = 0
    """The least time between two writes."""
    who: str = FORGE
    _limited_until: float = field(init=False, default=0)
    _refusals: int = field(init=False, default=0)
    _next_write: float = field(init=False, default=0)

    async def send(self, method: str, path: str, *, ok: Collection[int] = (), **options: Any) -> httpx.Response:
        """One try. `ok` has the statuses of 300 and above that are answers. `path` may be a URL on the same host."""
        url = httpx.URL(path if "://" in path else f"{self.url}/{path}")
        if origin(url) != origin(httpx.URL(self.url)):
            raise Unreachable(f"the forge points to another host, {one_line(url.host)}; set forge.url to its address")
        if (wait := self._limited_until - self.clock()) > SHORT_WAIT:
            raise self._limit()
        if wait > 0:
            await self.sleep(wait)
        response = await fetch(method, url, {"Authorization": f"Bearer {self.token}", **self.headers}, **options)
        if response.status_code == 429 or (response.status_code == 403 and _tells_of_a_limit(response)):
            raise self.limited(response)
        if response.status_code < 300 or response.status_code in ok:
            return response
        reason = self.masked(_reason(response))
        if response.status_code >= 500:
            kind = TimedOut if response.status_code in (502, 504) else Transient
            raise kind(f"{self.who} answered {response.status_code}")
        if response.status_code == 401:
            raise Unreachable(
                f"{self.who} does not accept the token (401: {reason}); a new one counts after laneherd up"
            )
        if response.status_code < 400:
            keys = "forge.url and forge.repo" if self.who == FORGE else "its address"
            raise Unreachable(f"{self.who} redirects ({response.status_code}); check {keys}")
        raise Declined(response.status_code, reason, self.who)

    def masked(self, text: str) -> str:
        return Mask([self.token, self.headers.get("Authorization", "").rpartition(" ")[2]]).text(text)

    def limited(self, response: httpx.Response) -> Unreachable:
        """Note a refusal for a rate limit. No request is sent before it has ended."""
        now = self.clock()
        if (wait := asked_wait(response.headers, now)) is None:
            self._refusals = self._refusals + 1 if now < self._limited_until + LONGEST_WAIT else 1
            wait = FIRST_BACK_OFF * 2 ** min(self._refusals - 1, 4)
        self._limited_until = max(self._limited_until, now + wait)
        return self._limit() if wait > SHORT_WAIT else Transient(f"{self.who}'s rate limit is reached")

    async def retried(self, call: Callable[[], Awaitable[T]]) -> T:
        """For what does no harm twice."""
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(Transient),
            stop=stop_after_attempt(TRIES),
            wait=wait_exponential(0.5),
            sleep=self.sleep,
            reraise=True,
        )

        async def attempt() -> T:
            return await call()

        return cast(T, await retrying(attempt))

    async def get(self, path: str, *, ok: Collection[int] = (), **params: Any) -> httpx.Response:
        return await self.retried(lambda: self.send("GET", path, ok=ok, params=params or None))

    async def write(self, act: Callable[[], Awaitable[T]], took_effect: Callable[[], Awaitable[T | None]]) -> T:
        """`took_effect` is asked before every try, the first too: an earlier one may have been cut off."""

        async def attempt() -> T:
            if found := await took_effect():
                return found
            return await self.in_turn(act)

        return await self.retried(attempt)

    async def repeatable(self, act: Callable[[], Awaitable[T]]) -> T:
        """A write that does no harm twice."""
        return await self.retried(lambda: self.in_turn(act))

    async def in_turn(self, act: Callable[[], Awaitable[T]]) -> T:
        wait = max(0, self._next_write - self.clock())
        self._next_write = self.clock() + wait + self.write_gap
        if wait:
            await self.sleep(wait)
        return await act()

    def _limit(self) -> Unreachable:
        until = self._limited_until
        return Unreachable(f"{self.who}'s rate limit is reached until {clock_time(until)}", until)


async def fetch(method: str, url: httpx.URL | str, headers: Mapping[str, str] = {}, **options: Any) -> httpx.Response:
    """It follows no redirect."""
    async with _client_for(url) as client:
        return await client.request(method, url, headers=headers, **options)


async def download(url: httpx.URL | str) -> str:
    """The end of a text that is fetched without a token. Empty if it is gone."""
    kept, size = bytearray(), 0
    async with _client_for(url) as client, client.stream("GET", url) as response:
        if response.status_code >= 500 or response.status_code == 429:
            raise Transient(f"{response.url.host} answered {response.status_code}")
        if not response.is_success:
            return ""
        async for chunk in response.aiter_bytes():
            kept += chunk
            del kept[:-DOWNLOAD_KEPT]
            if (size := size + len(chunk)) >= MAX_DOWNLOAD:
                break
    return kept.decode(errors="replace")


@asynccontextmanager
async def _client_for(url: httpx.URL | str) -> AsyncGenerator[httpx.AsyncClient]:
    try:
        async with web_client(TIMEOUT) as client:
            yield client
    except httpx.LocalProtocolError:
        # Its message would show the header.
        raise Unreachable("the token has characters that no header can hold") from None
    except httpx.HTTPError as error:
        cause = one_line(str(error)) or type(error).__name__
        kind = TimedOut if isinstance(error, httpx.ReadTimeout) else Transient
        raise kind(f"{httpx.URL(url).host} does not answer: {cause}") from None


@contextmanager
def understood(who: str = FORGE) -> Generator[None]:
    """Around the reading of a reply. A proxy's login page is a failed read, and no empty list."""
    try:
        yield
    except (KeyError, IndexError, TypeError, AttributeError, ValueError) as error:
        raise Unreachable(f"{who}'s answer cannot be read ({type(error).__name__})") from error


def too_long(who: str = FORGE) -> Unreachable:
    return Unreachable(f"a list of {who}'s has more than the limit of {MAX_PAGES} pages")


def _tells_of_a_limit(response: httpx.Response) -> bool:
    headers = response.headers
    return "retry-after" in headers or headers.get("x-ratelimit-remaining") == "0" or "rate limit" in _reason(response)


def _reason(response: httpx.Response) -> str:
    try:
        data = response.json()
        errors: Any = data.get("errors") or ()
        errors = cast(dict[str, Any], errors).values() if isinstance(errors, dict) else errors
        details = [e if isinstance(e, str) else e.get("message") for e in [*data.get("errorMessages", ()), *errors]]
        return one_line(": ".join(filter(None, [data.get("message"), *details])), 500) or response.reason_phrase
    except (ValueError, KeyError, TypeError, AttributeError):
        return response.reason_phrase
