"""Bringing the Prefect server and the engine up and down."""

import os
import shlex
import sys
import time
from collections.abc import Callable

from ..adapters.http.client import blocking, fetch
from ..adapters.http.faults import NoReply
from ..adapters.process.disk import write_atomically
from ..adapters.process.environment import JOURNAL_URL
from ..adapters.system.home import Endpoints, Home
from ..adapters.system.shared_config import credentials, read_shared
from ..adapters.system.shared_server import try_server
from ..core.config.shared_section import Shared
from ..core.errors import Refusal
from ..core.text import one_line
from .daemon import Daemon
from .server import prefect_environment, start_lock, start_server

START_LIMIT = 300
_PROGRESS_EVERY = 5


def bring_up(
    home: Home, is_ready: Callable[[], bool], tell: Callable[[str], None]
) -> tuple[Endpoints, dict[str, int | None]]:
    """Start whichever of the two is not running, and wait until both answer. A shared server is only used."""
    shared = read_shared(os.environ)
    server, engine = Daemon(home, "server"), Daemon(home, "engine")
    daemons, address = [engine] if shared else [server, engine], shared.prefect_url if shared else None
    with start_lock(home):
        known = home.endpoints()
        if known and known.shared_server != address and (server.pid() or engine.pid()):
            raise Refusal(
                "the config's shared section has changed since the engine started", "laneherd down, then try again"
            )
        if known is None or not all(daemon.pid() for daemon in daemons):
            tell("Starting the engine." if known else "Starting the engine; the first time takes up to a minute.")
        if known is None:
            # Whatever still runs has credentials that nobody knows any more.
            engine.stop()
            server.stop()
        if shared and known and not known.shared_server:
            from ..engine.projects.active_work import refuse_while_own_journal_is_busy

            refuse_while_own_journal_is_busy(home)
        endpoints = known if known and daemons[0].pid() else home.claim_endpoint("server_port", address)
        if not (shared or server.pid()):
            if known and known.server_port != endpoints.server_port:
                engine.stop()
            start_server(home, endpoints)
        if not engine.pid():
            endpoints = home.claim_endpoint("engine_port", address)
            env = _for_shared(home, endpoints, shared) if shared else prefect_environment(home, endpoints)
            _write_launcher(home)
            engine.start("laneherd.ui.engine_main", [], env)
        _wait_until_ready(endpoints, daemons, is_ready, tell)
        return endpoints, {"server": server.pid(), "engine": engine.pid()}


def _for_shared(home: Home, endpoints: Endpoints, shared: Shared) -> dict[str, str]:
    try_server(given := credentials(shared, os.environ))
    env = prefect_environment(home, endpoints._replace(server_auth=given.prefect_auth))
    return env | {JOURNAL_URL: given.journal_url}


def bring_down(home: Home) -> dict[str, int | None]:
    with start_lock(home):
        return {name: Daemon(home, name).stop() for name in ("engine", "server")}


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


def _wait_until_ready(
    endpoints: Endpoints, daemons: list[Daemon], is_ready: Callable[[], bool], tell: Callable[[str], None]
) -> None:
    began = told = time.monotonic()
    while True:
        is_served = endpoints.shared_server or blocking(is_healthy(endpoints))
        if is_served and is_ready():
            return
        waiting_for = "the engine" if is_served else "Prefect's server"
        for daemon in daemons:
            if not daemon.pid():
                *earlier, last = daemon.log.read_text(errors="replace").strip().split("\n")
                for other in daemons:
                    other.stop()
                if earlier and last.startswith("Next: "):
                    raise Refusal(earlier[-1], last.removeprefix("Next: "))
                raise Refusal(f"the {daemon.name} ended as it started: {one_line(last)}", f"look at {daemon.log}")
        if (now := time.monotonic()) > began + START_LIMIT:
            raise Refusal(f"{waiting_for} has not answered in {START_LIMIT} s", "laneherd down, then laneherd up")
        if now > told + _PROGRESS_EVERY:
            told = now
            tell(f"  waiting for {waiting_for} ({now - began:.0f} s)")
        time.sleep(0.1)
