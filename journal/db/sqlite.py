"""A journal in a file."""

import json
import os
import shutil
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import NullPool, create_engine

from ...core.text import without_surrogates
from .errors import journal_error
from .store import Connection


class _Connection(Connection):
    driver_error = sqlite3.Error

    def _execute(self, sql: str, values: Sequence[Any]) -> list[tuple[Any, ...]]:
        try:
            return self.driver.execute(sql, values).fetchall()
        except UnicodeEncodeError:
            # Half a surrogate pair, from somebody's JSON or a file's name, would fail the same write for ever.
            whole = [without_surrogates(value) if isinstance(value, str) else value for value in values]
            return self.driver.execute(sql, whole).fetchall()

    def dump_json(self, value: Any) -> str:
        return json.dumps(value)

    def load_json(self, stored: Any) -> Any:
        # SQLite keeps JSON that is only a number as that number.
        return json.loads(stored) if isinstance(stored, str) else stored

    def text_inside(self, column: str, path: Sequence[str]) -> str:
        return f"json_extract({column}, '$.{'.'.join(path)}')"


class SqliteStore:
    advice = "see that the file is a journal, that you may write to it, and that its disk has room"

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path.absolute()
        self.engine = create_engine("sqlite://", creator=self.connect, poolclass=NullPool)

    def connect(self) -> sqlite3.Connection:
        try:
            # We say BEGIN ourselves: the driver would leave reads and schema changes outside the transaction.
            driver = sqlite3.connect(
                self._path, timeout=30, isolation_level=None, check_same_thread=False, cached_statements=512
            )
            driver.execute("PRAGMA journal_mode = WAL")
            driver.execute("PRAGMA synchronous = FULL")
        except sqlite3.Error as error:
            raise journal_error(error) from error
        return driver

    def begin(self, driver: Any, writing: bool) -> Connection:
        connection = _Connection(driver)
        connection.run("BEGIN IMMEDIATE" if writing else "BEGIN")
        return connection

    def commit(self, connection: Connection) -> None:
        connection.run("COMMIT")

    def is_lost(self, driver: Any) -> bool:
        return False

    def listen(self, heard: Callable[[], None]) -> None:
        """SQLite tells nobody, so another process's commits are found only by looking."""

    def prepare(self, connection: Connection) -> None:
        """Connecting has made the file."""

    def back_up(self, connection: Connection, version: str, build: Callable[[], None]) -> str:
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
        """It has nothing open."""
