"""The journal: opening it, its transactions, and hearing of its commits."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable, Generator, Hashable
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from ...core.config.shared_section import is_postgres
from ...core.errors import Refusal
from ..leases import Lease, check
from ..records.hosts import SOLE_HOST
from . import versions
from .errors import JournalError
from .sqlite import SqliteStore
from .store import Connection, Store
from .transaction import Transaction

T = TypeVar("T")

MAX_IDLE = 8
LONGEST_POLL = 20


class Journal:
    """Safe to share between threads. Never await inside a transaction: it would hold up every other writer."""

    def __init__(self, place: Path | str, clock: Callable[[], float] = time.time, *, migrate: bool = True) -> None:
        """`place` is a file, or a URL. An older journal that is not migrated gives only its own columns' `values`."""
        self.clock = clock
        self.here = SOLE_HOST
        """The host that this process acts for."""
        self._store = store_at(place)
        self._idle: list[Any] = []
        """The driver's connections."""
        self._commits = 0
        self._writes_begun = 0
        self._listeners: set[Callable[[], object]] = set()
        self._writing = threading.Lock()
        self._this_turn: dict[object, dict[Hashable, Any]] = {}
        try:
            self.version = versions.open_version(self._store, migrate)
            """None for one that has no tables, and was not migrated."""
        except versions.OtherVersion:
            raise
        except JournalError as error:
            raise Refusal(f"the journal {self._store.name} cannot be opened: {error}", self._store.advice) from None

    @property
    def is_shared(self) -> bool:
        """Whether other hosts can join it."""
        return self.here != SOLE_HOST

    @contextmanager
    def read(self) -> Generator[Transaction]:
        connection = self._begin(writing=False)
        try:
            yield Transaction(connection, self.clock(), self.here)
        finally:
            self._end(connection)

    def read_once(self, question: Hashable, read: Callable[[Transaction], T]) -> T:
        """What `read` gives, of tables that are not quiet. It is asked again once the event loop has turned, and when
        this process begins or commits a write, so that no write builds on an older answer."""
        answers, key = self._answers_of_this_turn(), (self._writes_begun, self._commits, question)
        if key not in answers:
            with self.read() as tx:
                answers[key] = read(tx)
        return answers[key]

    def _answers_of_this_turn(self) -> dict[Hashable, Any]:
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            return {}
        if loop not in self._this_turn:
            loop.call_soon(self._this_turn.pop, loop)
        return self._this_turn.setdefault(loop, {})

    @contextmanager
    def write(self, lease: Lease | None = None) -> Generator[Transaction]:
        """With a lease, raise `Fenced` unless it is still ours."""
        with self._writing:
            connection = self._begin(writing=True)
            self._writes_begun += 1
            try:
                versions.require_latest(self._store, connection)
                tx = Transaction(connection, self.clock(), self.here)
                if lease:
                    check(tx, lease)
                yield tx
                self._store.commit(connection)
            finally:
                self._end(connection)
        if connection.changed:
            self._announce()

    async def changes(self, every: float) -> AsyncIterator[None]:
        """Yield at once, then after each commit, and at least `every` seconds. No commit goes unnoticed."""
        loop = asyncio.get_running_loop()
        committed = asyncio.Event()

        def listener() -> object:
            return loop.call_soon_threadsafe(committed.set)

        self._store.listen(self._announce)
        while True:
            seen = self._commits
            yield
            committed.clear()
            self._listeners.add(listener)
            try:
                if self._commits == seen:
                    # Before Python 3.12, wait_for swallows a cancellation that comes together with the commit.
                    with suppress(TimeoutError):
                        async with asyncio.timeout(every):
                            await committed.wait()
                else:
                    await asyncio.sleep(0)
            finally:
                self._listeners.discard(listener)

    async def read_when(
        self, read: Callable[[Transaction], T], is_ready: Callable[[T], object] = bool, seconds: float = LONGEST_POLL
    ) -> T:
        """What `read` gives as soon as that is ready, or whatever it gives after so many seconds."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                async for _ in self.changes(1):
                    with self.read() as tx:
                        if is_ready(found := read(tx)):
                            return found
        with self.read() as tx:
            return read(tx)

    def refusal_for(self, error: JournalError) -> Refusal:
        return Refusal(f"the journal {self._store.name} cannot be used: {error}", self._store.advice)

    def close(self) -> None:
        self._store.close()
        self._close_idle()

    def _announce(self) -> None:
        self._commits += 1
        for listener in list(self._listeners):
            with suppress(RuntimeError):  # Its event loop has just closed.
                listener()

    def _begin(self, writing: bool) -> Connection:
        try:
            driver, was_idle = self._idle.pop(), True
        except IndexError:
            driver, was_idle = self._store.connect(), False
        try:
            return self._store.begin(driver, writing)
        except BaseException as error:
            lost = isinstance(error, JournalError) and self._store.is_lost(driver)
            driver.close()
            if not (lost and was_idle):
                raise
        # The others have met the same fate, and each might take a timeout to say so.
        self._close_idle()
        return self._begin(writing)

    def _end(self, connection: Connection) -> None:
        if driver := connection.end():
            if len(self._idle) < MAX_IDLE:
                self._idle.append(driver)
            else:
                driver.close()

    def _close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()


def store_at(place: Path | str) -> Store:
    if isinstance(place, Path):
        return SqliteStore(place)
    if place.startswith("sqlite:///") and (path := place.removeprefix("sqlite:///")):
        # Both the three slashes of a file URL and SQLAlchemy's four lead to the root.
        return SqliteStore(Path("/", path))
    if not is_postgres(place):
        raise Refusal(
            "the journal's URL names no database that laneherd knows",
            "write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, or as sqlite:///PATH",
        )
    try:
        from .postgres import PostgresStore
    except ImportError:
        raise Refusal(
            "a journal in PostgreSQL needs psycopg, which is not installed",
            "install laneherd with its extra, as in: pipx install --force '.[postgres]'",
        ) from None
    return PostgresStore(place)
