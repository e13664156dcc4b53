"""Bringing the Prefect server, the engine and its watchdog up and down."""

import os
import shlex
import socket
import sys
import time
from collections.abc import Callable
from functools import partial

from ..adapters.http.client import blocking, fetch
from ..adapters.http.faults import NoReply
from ..adapters.process.disk import write_atomically
from ..adapters.process.environment import JOURNAL_URL
from ..adapters.process.polling import poll_until
from ..adapters.system.crash_loop import CrashLoop
from ..adapters.system.home import Endpoints, Home
from ..adapters.system.shared_config import credentials, read_shared
from ..adapters.system.shared_server import try_server
from ..core.config.shared_section import Shared
from ..core.errors import Refusal
from ..core.text import one_line
from .daemon import Daemon, start_lock
from .server import prefect_environment, start_server

START_LIMIT = 300
_PROGRESS_EVERY = 5
_FOR_THE_ALARM = 10


def bring_up(
    home: Home, is_ready: Callable[[], bool], tell: Callable[[str], None]
) -> tuple[Endpoints, dict[str, int | None]]:
    """Start whatever is not running, and wait until it answers. A shared server is only used."""
    shared = read_shared(os.environ)
    server, engine, watchdog = (Daemon(home, name) for name in ("server", "engine", "watchdog"))
    daemons, address = [engine] if shared else [server, engine], shared.prefect_url if shared else None
    with start_lock(home):
        known = home.endpoints()
        if known and known.shared_server != address and (server.pid() or engine.pid() or watchdog.pid()):
            raise Refusal(
                "the config's shared section has changed since the engine started", "laneherd down, then try again"
            )
        if not engine.pid() and (loop := CrashLoop.of(home)):
            tell(f"Earlier, {loop.text}")
            poll_until(lambda: not watchdog.pid(), 2, every=0.05)
        if known is None or not all(daemon.pid() for daemon in daemons):
            tell("Starting the engine." if known else "Starting the engine; the first time takes up to a minute.")
        if known is None:
            # Whatever still runs has credentials that nobody knows any more.
            _stop(home)
        if shared and known and not known.shared_server:
            from ..engine.projects.active_work import refuse_while_own_journal_is_busy

            refuse_while_own_journal_is_busy(home)
        endpoints = known if known and daemons[0].pid() else home.claim_endpoint("server_port", address)
        started: list[Daemon] = []
        if not (shared or server.pid()):
            if known and known.server_port != endpoints.server_port:
                _stop(home)
            start_server(home, endpoints)
            started = [server]
        # A watchdog starts it better, with the environments that it was handed.
        if not (engine.pid() or watchdog.pid()):
            endpoints = home.claim_endpoint("engine_port", address)
            env = _for_shared(home, endpoints, shared) if shared else prefect_environment(home, endpoints)
            _start_engine(home, env)
            started = daemons
        if started:
            _wait(endpoints, is_ready if engine in started else lambda: True, partial(_require_alive, started), tell)
    # Without the lock, which a restart needs.
    if engine not in started:
        _wait(endpoints, is_ready, partial(_require_restart, home, []), tell)
    return home.endpoints() or endpoints, {daemon.name: daemon.pid() for daemon in (server, engine, watchdog)}


def _start_engine(home: Home, env: dict[str, str]) -> None:
    _write_launcher(home)
    Daemon(home, "alarm").reserve_room()
    for name, end in zip(("engine", "watchdog"), socket.socketpair(), strict=True):
        with end:
            Daemon(home, name).start(env, link=end)


def _for_shared(home: Home, endpoints: Endpoints, shared: Shared) -> dict[str, str]:
    try_server(given := credentials(shared, os.environ))
    env = prefect_environment(home, endpoints._replace(server_auth=given.prefect_auth))
    return env | {JOURNAL_URL: given.journal_url}


def bring_down(home: Home) -> dict[str, int | None]:
    with start_lock(home):
        # It may be the owner's only word of a crash loop, and may need the server for a stored secret.
        alarm = Daemon(home, "alarm")
        poll_until(lambda: not alarm.pid(), _FOR_THE_ALARM, every=0.1)
        alarm.stop()
        return _stop(home)


def _stop(home: Home) -> dict[str, int | None]:
    """The caller holds the start lock, so none of them can bring another back."""
    watchdog = Daemon(home, "watchdog").stop()
    home.watched.unlink(missing_ok=True)
    return {name: Daemon(home, name).stop() for name in ("engine", "server")} | {"watchdog": watchdog}


def _write_launcher(home: Home) -> None:
    """The `laneherd` that lanes find first on their PATH, however this one was installed."""
    # With -E, since a lane's PYTHONPATH leads to the lane's code.
    script = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -E -P -m laneherd "$@"\n'
    write_atomically(home.directory("bin") / "laneherd", script, 0o700)


async def is_healthy(endpoints: Endpoints) -> bool:
    """Of Prefect's server."""
    try:
        return (await fetch("GET", f"{endpoints.server_url}/api/health", direct=True)).is_success
    except NoReply:
        return False


def _wait(
    endpoints: Endpoints, is_ready: Callable[[], bool], check: Callable[[], None], tell: Callable[[str], None]
) -> None:
    """`check` refuses once there is no point in waiting."""
    began = told = time.monotonic()
    while True:
        is_served = endpoints.shared_server or blocking(is_healthy(endpoints))
        if is_served and is_ready():
            return
        waiting_for = "the engine" if is_served else "Prefect's server"
        check()
        if (now := time.monotonic()) > began + START_LIMIT:
            raise Refusal(f"{waiting_for} has not answered in {START_LIMIT} s", "laneherd down, then laneherd up")
        if now > told + _PROGRESS_EVERY:
            told = now
            tell(f"  waiting for {waiting_for} ({now - began:.0f} s)")
        time.sleep(0.1)


def _require_alive(started: list[Daemon]) -> None:
    for daemon in started:
        if not daemon.pid():
            *earlier, last = daemon.log.read_text(errors="replace").strip().split("\n")
            _stop(daemon.home)
            if earlier and last.startswith("Next: "):
                raise Refusal(earlier[-1], last.removeprefix("Next: "))
            raise Refusal(f"the {daemon.name} ended as it started: {one_line(last)}", f"look at {daemon.log}")


def _require_restart(home: Home, seen: list[int | None]) -> None:
    """`seen` gathers the engine's pids. An obstacle counts once it has stopped an engine that began meanwhile."""
    engine, watchdog = Daemon(home, "engine"), Daemon(home, "watchdog")
    if [pid := engine.pid()] != seen[-1:]:
        seen.append(pid)
    if any(seen[1:-1]) and (obstacle := watchdog.note()):
        raise Refusal(f"the engine cannot start: {obstacle}", "put that right, and it comes back by itself")
    if not (engine.pid() or watchdog.pid()):
        if loop := CrashLoop.of(home):
            raise Refusal(loop.text, "put that right, then laneherd up")
        raise Refusal("the engine was stopped meanwhile", "laneherd up")
