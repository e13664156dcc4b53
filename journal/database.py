"""The journal: opening it, its transactions, and hearing of its commits."""

import asyncio
import socket
import threading
import time
from collections.abc import AsyncIterator, Callable, Generator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from sqlite3 import Connection as Sqlite

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, NullPool, create_engine, event

from ..core.errors import Refusal
from .leases import Lease, check
from .statements import Line
from .transaction import Transaction


class Journal:
    """Safe to share between threads. Never await inside a transaction: it would hold up every other writer."""

    def __init__(self, path: Path, clock: Callable[[], float] = time.time) -> None:
        self.clock = clock
        self.here: str | None = None
        """This host's name among those that share the journal. None while it is the only one."""
        self._machine = socket.gethostname()
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": 30, "check_same_thread": False, "cached_statements": 512},
            poolclass=NullPool,
        )
        event.listen(self._engine, "connect", _prepare)
        self._idle: list[Connection] = []
        """Taking one from a pool, and giving it back, costs more than most transactions."""
        self._commits = 0
        self._listeners: set[Callable[[], object]] = set()
        self._writing = threading.Lock()
        with self.write() as tx:
            _migrate(tx.connection, path)

    @property
    def host(self) -> str:
        return self.here or self._machine

    @contextmanager
    def read(self) -> Generator[Transaction]:
        line = self._begin("BEGIN")
        try:
            yield Transaction(line, self.clock(), self.host, self.here)
        finally:
            self._idle.append(line.end())

    @contextmanager
    def write(self, lease: Lease | None = None) -> Generator[Transaction]:
        """With a lease, raise `Fenced` unless it is still ours."""
        with self._writing:
            line = self._begin("BEGIN IMMEDIATE")
            try:
                tx = Transaction(line, self.clock(), self.host, self.here)
                if lease:
                    check(tx, lease)
                yield tx
                line.run("COMMIT")
            finally:
                self._idle.append(line.end())
        if line.changed:
            self._commits += 1
            for listener in list(self._listeners):
                with suppress(RuntimeError):  # Its event loop has just closed.
                    listener()

    async def changes(self, every: float) -> AsyncIterator[None]:
        """Yield at once, then after each commit, and at least `every` seconds. No commit goes unnoticed."""
        loop = asyncio.get_running_loop()
        committed = asyncio.Event()

        def listener() -> object:
            return loop.call_soon_threadsafe(committed.set)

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

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _begin(self, how: str) -> Line:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._engine.connect()
        line = Line(connection)
        try:
            connection.begin()
            line.run(how)
        except BaseException:
            connection.close()
            raise
        return line


def _prepare(connection: Sqlite, _: object) -> None:
    # We say BEGIN ourselves: the driver would leave reads and schema changes outside the transaction.
    connection.isolation_level = None
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")


def _migrate(connection: Connection, path: Path) -> None:
    current, known = MigrationContext.configure(connection).get_current_revision(), _revisions()
    if current not in (None, *known):
        raise Refusal(f"{path} was written by a newer laneherd", "upgrade laneherd")
    if current != known[0]:
        command.upgrade(_config(connection), "head")


@cache
def _revisions() -> list[str]:
    """The latest first."""
    return [script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()]


def _config(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    return config
