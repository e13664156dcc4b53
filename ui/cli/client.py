"""Calling the engine."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast
from urllib.parse import quote

from ...adapters.system.crash_loop import CrashLoop
from ...adapters.system.home import Endpoints, Home
from ...adapters.system.release import release
from ...core.errors import Refusal
from ...core.inbox.caller_signs import TOKEN
from ...core.inbox.callers import UNNAMED, Caller, refuse_lanes
from ...deployments.daemon import Daemon
from .caller import caller_environment, local_caller, start_request
from .output import Data, say_aside
from .wire import exchange

P = ParamSpec("P")
T = TypeVar("T")

LONGEST_POLL = 30
OUTAGE = 12 * 3600
"""How long a command that is already waiting holds out for the engine to come back."""
_PATIENCE = 180
_FOR_A_RESTART = 60
_SILENTLY = 2
_RESTART = "laneherd down, then laneherd up"


class EngineDown(Refusal):
    def __init__(self) -> None:
        super().__init__("the engine is not running", "laneherd up")


class EngineSlow(Refusal):
    """Its process is there, so nothing may be done as if it were down."""

    def __init__(self, home: Home, is_an_order: bool) -> None:
        super().__init__(
            "the engine is running, but is slow to answer" + ("; it may still carry this out" if is_an_order else ""),
            f"try laneherd status in a while; if it stays so, look at {home.log('engine')}, and run {_RESTART}",
        )


class EngineGaveUp(EngineDown):
    def __init__(self, loop: CrashLoop) -> None:
        super().__init__()
        self.loop = loop
        self.cause, self.next = f"the engine is not running: {loop.text}", "put that right, then laneherd up"


class EngineRestarting(EngineSlow):
    """Its watchdog is there. `was_sent` says that the engine ended with the request in hand."""

    def __init__(self, obstacle: str, was_sent: bool = False) -> None:
        state = f"cannot start again yet: {obstacle}" if obstacle else "is being restarted"
        self.was_sent, self.state, cause = was_sent, f"The engine {state}", f"the engine {state}"
        if was_sent:
            Refusal.__init__(self, f"{cause}, and may have carried this out", "laneherd status, and if not, try again")
        else:
            Refusal.__init__(self, cause, "put that right, and it comes back" if obstacle else "try again in a while")


class JournalDown(Refusal):
    """Its disk is full, or its server is away. The engine goes on by itself once that is over."""


class OtherRelease(Refusal):
    def __init__(self, theirs: str, ours: str) -> None:
        super().__init__(f"the engine runs {theirs}, and this is {ours}", _RESTART)


class Client:
    def __init__(self, coordinator: str | None = None) -> None:
        """`coordinator` is the name that --as gives."""
        self.home, self.coordinator, self.caller = Home.current(), coordinator, local_caller(coordinator)
        self._known_engine: int | None = None
        """Tells the process that was found to run the installed release."""
        self.waits_for_restart = True
        self.on_crash_loop: Callable[[EngineGaveUp], None] | None = None
        """Is called again and again while a waiting command meets one."""

    def bring_up(self) -> Data:
        """Starts the engine unless it runs. Returns the addresses and the ids of the processes."""
        from ...deployments.lifecycle import bring_up

        refuse_lanes(self.caller, "start the engine")
        endpoints, pids = bring_up(self.home, self._is_ready, say_aside)
        return {"url": endpoints.server_url, "engine_url": endpoints.engine_url, "pids": pids}

    def get(self, path: str, **query: Any) -> Any:
        return self._call("GET", path, _PATIENCE, {name: value for name, value in query.items() if value is not None})

    def post(self, path: str, body: Any = None, *, patient: bool = False) -> Any:
        """A `patient` call waits for as long as the engine works on it."""
        return self._call("POST", path, None if patient else _PATIENCE, {}, body)

    def get_here(self, path: str, /, everywhere: bool = False, **query: Any) -> Any:
        """About the project that the command is called in, or about all."""
        return self.get(path, directory=None if everywhere else Path.cwd(), **query)

    def post_here(self, path: str, /, **fields: object) -> Any:
        return self.post(path, {"directory": str(Path.cwd()), **fields})

    def post_with_env(self, path: str, /, **fields: object) -> Any:
        """The same, and the engine is handed the caller's environment."""
        return self.post(path, start_request(Path.cwd()) | fields)

    def poll_state(self, path: str, /, **query: Any) -> Iterator[tuple[Data, bool]]:
        """Yields a run or an agent again and again, with whether its state or its reason has changed."""
        known = ""
        while True:
            seen = self.through_outages(self.get_here, path, unlike=known, **query)
            yield seen, (line := f"{seen['state']}: {seen['reason']}") != known
            known = line

    def through_outages(self, call: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        deadline, told = None, set[type[Refusal]]()
        waits, self.waits_for_restart = self.waits_for_restart, False
        try:
            while True:
                try:
                    return call(*args, **kwargs)
                except (EngineDown, EngineSlow, JournalDown, OtherRelease) as outage:
                    self._meet(outage, told)
                    if time.monotonic() > (deadline := deadline or time.monotonic() + OUTAGE):
                        raise
                    time.sleep(0.5)
        finally:
            self.waits_for_restart = waits

    def _meet(self, outage: Refusal, told: set[type[Refusal]]) -> None:
        """Each kind of outage is told once."""
        if self.caller.kind == "lane" and not self._door and self.home.endpoints() is None:
            raise Refusal("this run has no engine to call, as on a stock worker", "go on without it") from None
        if isinstance(outage, EngineGaveUp) and self.on_crash_loop:
            self.on_crash_loop(outage)
        if type(outage) not in told:
            told.add(type(outage))
            say_aside(self._waiting_text(outage))

    def _waiting_text(self, outage: Refusal) -> str:
        cause = outage.cause[0].upper() + outage.cause[1:]
        if isinstance(outage, EngineRestarting):
            return f"{outage.state}; waiting."
        if isinstance(outage, EngineSlow):
            return "The engine is slow; still waiting."
        if isinstance(outage, EngineGaveUp):
            return "Waiting for: laneherd up" if self.on_crash_loop else f"{cause}\nWaiting for: laneherd up"
        return f"{cause}; {'waiting for you to' if isinstance(outage, JournalDown) else 'waiting for'}: {outage.next}"

    def _is_ready(self) -> bool:
        try:
            return self._call_once("GET", "/ready", _PATIENCE, {})["ready"]
        except (EngineDown, EngineSlow):
            return False

    @property
    def _door(self) -> Path | None:
        """For a lane in the sandbox, which hides the engine's other address."""
        is_shut_in = self.caller.kind == "lane" and not os.access(self.home.path / "endpoints.json", os.R_OK)
        return self.home.door if is_shut_in and self.home.door.exists() else None

    def _call(self, method: str, path: str, seconds: float | None, query: dict[str, Any], body: Any = None) -> Any:
        """It waits for an engine that is being restarted. An order that may have arrived is not given twice."""
        waited, pause = 0.0, 0.25
        while True:
            try:
                return self._call_once(method, path, seconds, query, body)
            except EngineRestarting as restart:
                if restart.was_sent or not self.waits_for_restart or waited >= _FOR_A_RESTART:
                    raise
                if waited == _SILENTLY:
                    say_aside(self._waiting_text(restart))
            time.sleep(pause)
            waited += pause

    def _absence(self, was_sent: bool = False) -> Refusal:
        """Why no engine answers."""
        if self._door:
            return EngineRestarting("", was_sent) if self.home.watched.exists() else EngineDown()
        if (watchdog := Daemon(self.home, "watchdog")).pid():
            return EngineRestarting(watchdog.note(), was_sent)
        loop = CrashLoop.of(self.home)
        return EngineGaveUp(loop) if loop else EngineDown()

    def _call_once(self, method: str, path: str, seconds: float | None, query: dict[str, Any], body: Any = None) -> Any:
        if door := self._door:
            # Each engine makes it anew.
            endpoints, pid = None, door.stat().st_ctime_ns
        # Whoever else listens on the engine's port gets no credential.
        elif not ((endpoints := self.home.endpoints()) and (pid := Daemon(self.home, "engine").pid())):
            raise self._absence()
        # Another release may take the same request to mean something else, so it gets none.
        if pid != self._known_engine:
            theirs = self._exchange(endpoints, "GET", "/release", _PATIENCE, {})["release"]
            if theirs != (ours := release()):
                raise OtherRelease(theirs, ours)
            self._known_engine = pid
        return self._exchange(endpoints, method, path, seconds, query, body)

    def _exchange(
        self,
        endpoints: Endpoints | None,
        method: str,
        path: str,
        seconds: float | None,
        query: dict[str, Any],
        body: Any = None,
    ) -> Any:
        address = endpoints.engine_port if endpoints else self.home.door
        headers = _credentials(self.caller, endpoints and endpoints.owner_token, body)
        try:
            status, answer = exchange(address, method, path, headers, seconds, query, body)
        # A Unix socket with a full queue of callers does not let one wait.
        except (TimeoutError, BlockingIOError):
            raise EngineSlow(self.home, is_an_order=method == "POST") from None
        except OSError as error:
            raise self._absence(method == "POST" and not isinstance(error, ConnectionRefusedError)) from None
        if status == 200:
            return answer
        if status == 409:
            raise Refusal(**answer)
        if status == 401:
            if self.caller.kind == "lane":
                cause = f"a lane may not do that: {answer['detail']} ({self.caller.sign})"
                raise Refusal(cause, "leave it to the owner, in a terminal of their own")
            raise Refusal(answer["detail"], _RESTART)
        if status == 507:
            raise JournalDown(**answer)
        if status >= 500:
            # It is shutting down, and has cut a waiting call short.
            raise self._absence(method == "POST")
        raise Refusal(f"the engine answers {path} with {status}", _RESTART)


def _credentials(caller: Caller, owner_token: str | None, body: Any) -> dict[str, str]:
    if caller.kind == "lane":
        token = caller_environment()[TOKEN]
        return {"authorization": f"Bearer {quote(token) if token != owner_token else '-'}"}
    headers = {"authorization": f"Bearer {owner_token}"}
    # Whoever passes on the owner's words is not the owner.
    if caller.kind == "coordinator" or (isinstance(body, dict) and cast(dict[str, Any], body).get("relay")):
        headers["laneherd-coordinator"] = quote(caller.name.strip() or UNNAMED)
    return headers
