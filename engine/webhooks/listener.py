"""Keeps the projects' webhook ports open, checks what arrives there, and turns it into reads at a safe pace."""

import asyncio
import os
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from math import inf

from ...adapters.http.api import Unreachable
from ...adapters.http.receiver import Posted, Receiver
from ...core.errors import Refusal
from ...core.webhooks.pace import Pace
from ...core.webhooks.signatures import Sender, repository_in, signature_in
from ...core.webhooks.tally import Fault
from ...journal.due import Job
from ..services import Services
from .readers import cue, readers_of

REMEMBERED = 10_000
"""Deliveries that are known again. Only Linear signs a time, and an older one costs a read at most."""
SECRET_AGE = 5
"""A stored secret is fetched no more often, or a stranger could keep Prefect's server busy."""
SECRET_PATIENCE = 3
"""Linear waits five seconds for an answer."""
GATHER = 0.2
"""One action often makes several deliveries."""

_FAULTS: dict[HTTPStatus, Fault] = {
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: "too large",
    HTTPStatus.REQUEST_TIMEOUT: "too slow",
    HTTPStatus.BAD_REQUEST: "malformed",
}


def read_webhooks(services: Services, project: str) -> None:
    """While the config has an error, its last settings stay."""
    with suppress(Refusal):
        if (settings := services.checkout(project).config().webhooks).secrets:
            services.webhooks[project] = settings
        else:
            services.webhooks.pop(project, None)


class WebhookListener:
    def __init__(self, services: Services) -> None:
        self._services, self._tally, self._clock = services, services.deliveries, services.journal.clock
        self._receivers: dict[int, Receiver] = {}
        self._secrets: dict[tuple[str, str], tuple[float, str]] = {}
        self._fetching = asyncio.Lock()
        self._seen: dict[tuple[str, str], None] = {}
        self._arrived: dict[str, Counter[tuple[Sender, str | None]]] = {}
        """By project, the genuine deliveries since the last look, with their repositories."""
        self._has_news = asyncio.Event()
        self._owed: set[Job] = set()
        self._paces: dict[Job, Pace] = {}

    async def looks(self, longest: float) -> AsyncIterator[None]:
        while True:
            yield
            with suppress(TimeoutError):
                await asyncio.wait_for(self._has_news.wait(), longest)
                await asyncio.sleep(GATHER)
            self._has_news.clear()

    async def look(self) -> None:
        await self._keep_ports()
        for project in list(self._arrived):
            self._route(project)
        for job in list(self._owed):
            pace, now = self._paces.get(job, Pace()), self._clock()
            if pace.allows(now) and cue(self._services, job):
                self._paces[job] = pace.after_read(now)
                self._owed.remove(job)

    async def _keep_ports(self) -> None:
        """Never another port than the config's: the user's tunnel leads to that one."""
        wanted = {settings.port for settings in self._services.webhooks.copy().values()}
        for port in self._tally.ports.keys() - wanted:
            del self._tally.ports[port]
            if receiver := self._receivers.pop(port, None):
                receiver.close()
        for port in wanted - self._receivers.keys():
            try:
                receiver = Receiver(port, partial(self._take, port), partial(self._turned_away, port))
            except OSError as error:
                self._tally.ports[port] = os.strerror(error.errno or 0)
            else:
                self._receivers[port], self._tally.ports[port] = receiver, None
                await receiver.open()

    def _route(self, project: str) -> None:
        readers = readers_of(self._services, project)
        for (sender, repository), number in self._arrived.pop(project).items():
            jobs = {each.job for each in readers if each.sender == sender and each.follows(repository)}
            self._tally.count(project, sender, "accepted" if jobs else "unrelated", self._clock(), number)
            self._owed |= jobs

    def _turned_away(self, port: int, status: HTTPStatus) -> None:
        if fault := _FAULTS.get(status):
            self._tally.refuse(port, None, fault, self._clock())

    async def _take(self, port: int, posted: Posted) -> HTTPStatus:
        """Every refusal gets the same answer, which tells a stranger nothing of the settings."""
        if (signature := signature_in(posted.headers)) is None:
            return self._refuse(port, None, "unsigned")
        sender = signature.sender
        secrets = {
            project: await self._secret(project, name)
            for project, settings in self._services.webhooks.copy().items()
            if settings.port == port and (name := settings.secrets.get(sender))
        }
        if not any(secrets.values()):
            return self._refuse(port, sender, "no secret" if secrets else "unexpected")
        fitting = {secret for secret in set(secrets.values()) if signature.is_of(posted.body, secret)}
        if not fitting:
            return self._refuse(port, sender, "wrong signature")
        projects = [project for project, secret in secrets.items() if secret in fitting]
        fresh = [project for project in projects if self._is_new(project, signature.digest)]
        for project in set(projects).difference(fresh):
            self._tally.count(project, sender, "repeated", self._clock())
        if fresh:
            repository = repository_in(posted.body)
            for project in fresh:
                self._arrived.setdefault(project, Counter())[sender, repository] += 1
            self._has_news.set()
        # Linear counts any other status as a failure.
        return HTTPStatus.OK

    def _refuse(self, port: int, sender: Sender | None, fault: Fault) -> HTTPStatus:
        self._tally.refuse(port, sender, fault, self._clock())
        return HTTPStatus.UNAUTHORIZED

    def _is_new(self, project: str, digest: str) -> bool:
        """By its signature, since the header with a delivery's id is not signed."""
        if (project, digest) in self._seen:
            return False
        self._seen[project, digest] = None
        if len(self._seen) > REMEMBERED:
            del self._seen[next(iter(self._seen))]
        return True

    async def _secret(self, project: str, name: str) -> str:
        """Empty if it is not set. While Prefect's server is down, the last value stays."""
        async with self._fetching:
            fetched, value = self._secrets.get((project, name), (-inf, ""))
            if abs(self._clock() - fetched) >= SECRET_AGE:
                with suppress(Unreachable, TimeoutError):
                    async with asyncio.timeout(SECRET_PATIENCE):
                        value = (await self._services.secret(project, name) or "").strip()
                self._secrets[project, name] = self._clock(), value
            return value
