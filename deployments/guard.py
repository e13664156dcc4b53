"""The engine's side of the watchdog: its pulse, the copy of its memory, and a new watchdog for one that has died."""

import faulthandler
import logging
import os
import socket
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

import httpx
import psutil

from ..adapters.process.disk import is_full
from ..adapters.system.home import Endpoints, Home
from ..adapters.system.shared_config import read_shared
from ..core.config.shared_section import Shared
from ..core.restarts import HANG
from ..core.text import one_line
from ..journal.db.errors import JournalUnavailable
from .daemon import Daemon, start_lock
from .link import Kept, Link, LinkMessage, nothing_kept
from .loop_watch import LoopWatch

if TYPE_CHECKING:
    from ..engine.services import Services

PULSE = 1
_SEND_LIMIT = 5
_REPLACE_EVERY = 3
"""A watchdog that cannot start must not take up the machine."""

_log = logging.getLogger(__name__)


class Guard:
    def __init__(self, home: Home, endpoints: Endpoints, link: Link) -> None:
        self.loops = LoopWatch()
        self._home, self._watchdog, self._env = home, Daemon(home, "watchdog"), dict(os.environ)
        greeting = link.receive() or {}
        self.ends = greeting.get("ends", [])
        """How the engines before this one ended."""
        self._kept = greeting.get("kept") or nothing_kept()
        # After a crash the config's section may have been edited, or be half written.
        if self._kept["shared"]:
            self.shared = Shared.model_validate(self._kept["shared"])
        else:
            self.shared = read_shared(os.environ) if endpoints.shared_server else None
        self._kept["shared"] = self.shared and self.shared.model_dump(mode="json")
        self._secrets = {*self._kept["secrets"], endpoints.owner_token, endpoints.server_auth}
        link.socket.settimeout(_SEND_LIMIT)
        self._link: Link | None = link
        self._told: Kept | None = None
        self._services: Services | None = None
        self._is_serving = False
        self._stopped_for = 0.0
        self._replaced = -float("inf")
        self._talking = threading.Lock()
        threading.Thread(target=self._pulse, name="pulse", daemon=True).start()

    def restore(self, services: "Services") -> None:
        """Before anything else uses them. From now on the watchdog has a copy of what they hold."""
        services.environments.update(self._kept["environments"])
        services.secrets_read |= {*self._kept["secrets"]}
        services.keep, self._services = self._tell, services

    def serving(self) -> None:
        self._is_serving = True
        self._tell()

    def excuse(self, error: BaseException) -> None:
        """An end for want of room or of a shared server is no crash, however often it happens."""
        for cause in _causes(error):
            if isinstance(cause, JournalUnavailable):
                self._tell({"obstacle": f"the journal cannot be used: {cause}"})
            elif is_full(cause):
                self._tell({"obstacle": one_line(str(cause))})
            elif _is_outage(cause):
                self._tell({"obstacle": f"Prefect's server does not answer: {one_line(repr(cause))}"})

    def _pulse(self) -> None:
        missed = 0
        while True:
            try:
                missed = 0 if self.loops.are_alive() else missed + 1
                if not missed:
                    self._tell()
                elif self._is_serving and missed == round(HANG / 2 / PULSE):
                    _log_stacks()
                self._look_after_watchdog()
            except Exception:
                _log.exception("the engine's pulse raised, and goes on")
            time.sleep(PULSE)

    def _tell(self, message: LinkMessage | None = None) -> None:
        with self._talking:
            if not self._link:
                return
            whole: LinkMessage = {"serving": self._is_serving, "restarted": bool(self.ends), **(message or {})}
            if (kept := self._memory()) != self._told:
                whole["kept"] = kept
            try:
                self._link.send(whole)
                self._told = kept
            except OSError:
                self._drop_watchdog()

    def _memory(self) -> Kept:
        if not (services := self._services):
            return self._kept
        channels = {**self._kept["channels"]}
        for id, (name, known) in services.alarm_channels.copy().items():
            channels[id] = [{"project": name, "url": each.url, "secret": each.secret} for each in known]
        return {
            "environments": {id: {**env} for id, env in services.environments.copy().items()},
            "secrets": sorted(self._secrets | services.secrets_read),
            "channels": channels,
            "shared": self._kept["shared"],
        }

    def _drop_watchdog(self) -> None:
        """It ends first, or it would take the end of the link for the engine's."""
        with suppress(psutil.NoSuchProcess):
            if pid := self._watchdog.pid():
                psutil.Process(pid).kill()
        if self._link:
            self._link.socket.close()
        self._link = self._told = None

    def _look_after_watchdog(self) -> None:
        with self._talking, suppress(psutil.NoSuchProcess):
            pid = self._watchdog.pid()
            is_stopped = pid and psutil.Process(pid).status() == psutil.STATUS_STOPPED
            self._stopped_for = self._stopped_for + PULSE if is_stopped else 0
            # Without a pid in a home that was deleted, the watchdog may well live, and is about to end this engine.
            if self._stopped_for >= HANG or (not pid and self._is_at_home()):
                self._drop_watchdog()
        if self._link or time.monotonic() < self._replaced + _REPLACE_EVERY:
            return
        if not self._is_at_home():
            os._exit(1)
        with suppress(BlockingIOError), start_lock(self._home, wait=False):
            if not self._watchdog.pid():
                self._replace_watchdog()

    def _replace_watchdog(self) -> None:
        self._replaced = time.monotonic()
        ours, its = socket.socketpair()
        with its:
            self._watchdog.start(self._env, link=its)
        ours.settimeout(_SEND_LIMIT)
        self._link = Link(ours)
        self._tell()
        _log.warning("The watchdog had ended, and was started again.")

    def _is_at_home(self) -> bool:
        return Daemon(self._home, "engine").pid() == os.getpid()


def _log_stacks() -> None:
    """The dump that the watchdog's signal starts holds no lock, and breaks off at a thread that moves meanwhile."""
    with suppress(OSError):
        os.write(2, b"An event loop of the engine is blocked; the stacks:\n")
    faulthandler.dump_traceback()


def _causes(error: BaseException) -> list[BaseException]:
    """Each once: Prefect raises a group's member anew, which makes the chain a circle."""
    found = [error]
    for each in found:
        members: tuple[BaseException, ...] = getattr(each, "exceptions", ())
        found += [inner for inner in (*members, each.__cause__ or each.__context__) if inner and inner not in found]
    return found


def _is_outage(error: BaseException) -> bool:
    is_gateways = isinstance(error, httpx.HTTPStatusError) and error.response.status_code in (502, 503, 504)
    return is_gateways or isinstance(error, httpx.TransportError)
