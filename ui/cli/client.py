"""Calling the engine."""

import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast
from urllib.parse import quote

from ...adapters.system.home import Endpoints, Home
from ...core.errors import Refusal
from ...core.inbox.caller_signs import TOKEN
from ...core.inbox.callers import UNNAMED, Caller
from ...deployments.daemon import Daemon
from .caller import caller_environment, local_caller
from .wire import exchange

T = TypeVar("T")

OUTAGE = 12 * 3600
"""How long a command that is already waiting holds out for the engine to come back."""
_PATIENCE = 180


class EngineDown(Refusal):
    def __init__(self) -> None:
        super().__init__("the engine is not running", "laneherd up")


class JournalDown(Refusal):
    """Its disk is full, or its server is away. The engine goes on by itself once that is over."""


class NotUnderstood(Refusal):
    def __init__(self, path: str, status: int) -> None:
        cause = f"the engine answers {path} with {status}; it may be of another release"
        super().__init__(cause, "laneherd down, then laneherd up")


class Client:
    def __init__(self, coordinator: str | None = None) -> None:
        self.home = Home.current()
        self._caller = local_caller(coordinator)

    @property
    def is_owner(self) -> bool:
        return self._caller.kind == "owner"

    def get(self, path: str, **query: Any) -> Any:
        return self._call("GET", path, _PATIENCE, {name: value for name, value in query.items() if value is not None})

    def post(self, path: str, body: Any = None, *, patient: bool = False) -> Any:
        """A `patient` call waits for as long as the engine works on it."""
        return self._call("POST", path, None if patient else _PATIENCE, {}, body)

    def through_outages(self, call: Callable[[], T]) -> T:
        deadline = None
        while True:
            try:
                return call()
            except (EngineDown, JournalDown) as outage:
                if self._caller.kind == "lane" and self.home.endpoints() is None:
                    raise Refusal("this run has no engine to call, as on a stock worker", "go on without it") from None
                if deadline is None:
                    deadline = time.monotonic() + OUTAGE
                    cause = outage.cause[0].upper() + outage.cause[1:]
                    waiting = "waiting for" if isinstance(outage, EngineDown) else "waiting for you to"
                    print(f"{cause}; {waiting}: {outage.next}", file=sys.stderr, flush=True)
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.5)

    def _call(self, method: str, path: str, seconds: float | None, query: dict[str, Any], body: Any = None) -> Any:
        endpoints = self.home.endpoints()
        # Whoever else listens on the engine's port gets no credential.
        if endpoints is None or not Daemon(self.home, "engine").pid():
            raise EngineDown
        headers = _credentials(self._caller, endpoints, body)
        try:
            status, answer = exchange(endpoints.engine_port, method, path, headers, seconds, query, body)
        except OSError:
            raise EngineDown from None
        if status == 200:
            return answer
        if status == 409:
            raise Refusal(**answer)
        if status == 401:
            if self._caller.kind == "lane":
                cause = f"a lane may not do that: {answer['detail']} ({self._caller.sign})"
                raise Refusal(cause, "leave it to the owner, in a terminal of their own")
            raise Refusal(answer["detail"], "laneherd down, then laneherd up")
        if status == 507:
            raise JournalDown(**answer)
        if status >= 500:
            # It is shutting down, and has cut a waiting call short.
            raise EngineDown
        raise NotUnderstood(path, status)


def _credentials(caller: Caller, endpoints: Endpoints, body: Any) -> dict[str, str]:
    if caller.kind == "lane":
        token = caller_environment()[TOKEN]
        return {"authorization": f"Bearer {quote(token) if token != endpoints.owner_token else '-'}"}
    headers = {"authorization": f"Bearer {endpoints.owner_token}"}
    # Whoever passes on the owner's words is not the owner.
    if caller.kind == "coordinator" or (isinstance(body, dict) and cast(dict[str, Any], body).get("relay")):
        headers["laneherd-coordinator"] = quote(caller.name.strip() or UNNAMED)
    return headers
