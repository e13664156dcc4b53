"""A journal in a file."""

import os
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, Connection, NullPool, create_engine, event
from sqlalchemy.dialects import sqlite

from .statements import DriverConnection, statements_for

_STATEMENTS = statements_for(sqlite.dialect())


class SqliteStore:
    advice = "see that the file is a journal, that you may write to it, and that its disk has room"

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": 30, "check_same_thread": False, "cached_statements": 512},
            poolclass=NullPool,
        )
        event.listen(self._engine, "connect", _set_up)

    def connect(self) -> Connection:
        return self._engine.connect()

    def begin(self, connection: Connection, writing: bool) -> DriverConnection:
        line = DriverConnection(connection, _STATEMENTS)
        line.run("BEGIN IMMEDIATE" if writing else "BEGIN")
        return line

    def commit(self, line: DriverConnection) -> None:
        line.run("COMMIT")

    def is_lost(self, connection: Connection) -> bool:
        return False

    def listen(self, heard: Callable[[], None]) -> None:
        """SQLite tells nobody, so another process's commits are found only by looking."""

    def prepare(self, line: DriverConnection) -> None:
        """Connecting has made the file."""

    def back_up(self, line: DriverConnection, version: str, build: Callable[[], None]) -> str:
        backup = self._path.with_name(f"{self._path.name}.v{version}")
        draft = backup.with_name(f"{backup.name}.draft")
        try:
            draft.write_bytes(b"")
            shutil.copymode(self._path, draft)
            # A connection cannot do this inside a transaction of its own.
            with closing(sqlite3.connect(self._path)) as reader:
                reader.execute("VACUUM INTO ?", (str(draft),))
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            draft.replace(backup)
        except sqlite3.Error as error:
            raise OSError(error) from error
        finally:
            draft.unlink(missing_ok=True)
        return str(backup)

    def close(self) -> None:
        self._engine.dispose()


def _set_up(connection: sqlite3.Connection, _: object) -> None:
    # We say BEGIN ourselves: the driver would leave reads and schema changes outside the transaction.
    connection.isolation_level = None
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
