"""Replaces laneherd's own Prefect server when it has died or hangs."""

import asyncio
import logging
from contextlib import suppress

import psutil

from ..adapters.process.starvation import Chances
from ..adapters.system.home import Endpoints
from ..core.restarts import SERVER_HANG, SERVER_HANG_AT_THE_START
from ..engine.services import Services
from ..journal.events import Subject, emit
from .daemon import Daemon, start_lock
from .lifecycle import is_healthy
from .server import start_server

ROUND = 5
"""How long each question waits. It counts as this long however long it took, so sleep and freezes add nothing."""
_TO_COME_UP = 60

_log = logging.getLogger(__name__)


class ServerMonitor:
    def __init__(self, services: Services, endpoints: Endpoints) -> None:
        self._services, self._endpoints = services, endpoints
        self._server = Daemon(services.home, "server")
        self._answered: int | None = None
        """The pid of the last server that has."""
        self._end = "ended"

    async def until_it_answers(self) -> None:
        """It may have ended together with the last engine."""
        while not await is_healthy(self._endpoints):
            await self.revive()
            await asyncio.sleep(0.1)
        self._answered = self._server.pid()

    async def revive(self) -> None:
        home = self._services.home
        # A home that was deleted is not made again.
        if self._server.pid() or not home.endpoints():
            return
        try:
            with start_lock(home, wait=False):
                if self._server.pid():
                    return
                start_server(home, self._endpoints)
        except BlockingIOError:
            return
        text, self._end = f"Prefect's server had {self._end}; see {self._server.log}", "ended"
        with self._services.journal.write() as tx:
            for project in {board.project for board in tx.boards.all(state="running")}:
                emit(tx, Subject(project), "server.restarted", text)
        async with asyncio.timeout(_TO_COME_UP):
            while not await is_healthy(self._endpoints):
                await asyncio.sleep(0.1)
        self._answered = self._server.pid()

    async def end_if_hung(self) -> None:
        """Returns once it has answered or ended."""
        if not (pid := self._server.pid()):
            return
        with suppress(psutil.NoSuchProcess):
            process, silence, chances = psutil.Process(pid), 0.0, None
            while not await self._answers():
                if self._server.pid() != pid:
                    return
                silence += chances.within(ROUND) if chances else ROUND
                chances = chances or Chances(process)
                is_starting = self._answered != pid and process.status() != psutil.STATUS_STOPPED
                if silence >= (SERVER_HANG_AT_THE_START if is_starting else SERVER_HANG):
                    # `up` waits for a start under this lock, by a limit of its own.
                    with suppress(BlockingIOError), start_lock(self._services.home, wait=False):
                        _log.warning("Prefect's server has not answered for %.0f s, and is ended.", silence)
                        process.kill()
                        self._end = "hung"
                        return
            self._answered = pid

    async def _answers(self) -> bool:
        """A no takes a whole round, also from a server that refuses at once."""
        with suppress(TimeoutError):
            async with asyncio.timeout(ROUND):
                if await is_healthy(self._endpoints):
                    return True
                await asyncio.sleep(ROUND)
        return False
