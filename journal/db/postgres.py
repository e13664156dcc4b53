"""A journal that hosts share: the schema `laneherd` of a PostgreSQL database, which may hold Prefect's tables too."""

import secrets
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.json import Json
from sqlalchemy import NullPool, create_engine

from ...core.errors import Refusal
from . import postgres_types
from .errors import JournalError, journal_error
from .store import Connection

SCHEMA = "laneherd"
WRITER = int.from_bytes(b"laneherd")
"""The key of the advisory lock."""
RELISTEN_AFTER = 1
SETTINGS = {
    "search_path": SCHEMA,
    # A host that sleeps, or is cut off, inside a transaction loses its connection before the others give up waiting.
    "idle_in_transaction_session_timeout": "15s",
    "tcp_user_timeout": "15s",
    "lock_timeout": "30s",
    "tcp_keepalives_idle": "60s",
    "extra_float_digits": "3",
}
_UNLESS_IN_THE_URL = {
    "application_name": "laneherd",
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}


class _Connection(Connection):
    driver_error = psycopg.Error

    def _execute(self, sql: str, values: Sequence[Any]) -> list[tuple[Any, ...]]:
        cursor = self.driver.execute(sql.replace("?", "%s"), values or None)
        return cursor.fetchall() if cursor.rownumber is not None else []

    def dump_json(self, value: Any) -> Json:
        return Json(value)

    def load_json(self, stored: Any) -> Any:
        """The driver has done it."""
        return stored

    def text_inside(self, column: str, path: Sequence[str]) -> str:
        return f"({column} #>> '{{{','.join(path)}}}')"


class PostgresStore:
    advice = "see that PostgreSQL runs there, and that the journal's URL has a user who owns the database"

    def __init__(self, url: str) -> None:
        self._parameters: dict[str, Any] = _UNLESS_IN_THE_URL | _parsed(url) | {"client_encoding": "UTF8"}
        host, port, database = (self._parameters.get(part, "") for part in ("host", "port", "dbname"))
        self.name = f"postgresql://{host}{f':{port}' if port else ''}/{database}"
        self.engine = create_engine(
            postgres_types.URL, creator=self.connect, poolclass=NullPool, use_native_hstore=False
        )
        self._signature = secrets.token_hex(8)
        self._listening = threading.Lock()
        self._closed = threading.Event()

    def connect(self) -> psycopg.Connection:
        try:
            # We say BEGIN ourselves. A prepared statement would be dropped again by the end of each read.
            driver = psycopg.connect(autocommit=True, prepare_threshold=None, **self._parameters)
            postgres_types.adapt(driver)
            driver.execute("; ".join(f"SET {name} = '{value}'" for name, value in SETTINGS.items()).encode())
        except psycopg.Error as error:
            raise journal_error(error) from error
        return driver

    def begin(self, driver: Any, writing: bool) -> Connection:
        connection = _Connection(driver)
        # A writer's snapshot would be from before its wait for the lock.
        connection.run(
            f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({WRITER})"
            if writing
            else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        )
        return connection

    def commit(self, connection: Connection) -> None:
        # After an error that somebody has caught, COMMIT alone would roll back and report success.
        connection.run(f"NOTIFY {SCHEMA}, '{self._signature}'; COMMIT" if connection.changed else "SELECT 1; COMMIT")

    def is_lost(self, driver: Any) -> bool:
        return driver.closed

    def listen(self, heard: Callable[[], None]) -> None:
        if self._listening.acquire(blocking=False):
            threading.Thread(target=self._listen, args=(heard,), name="journal", daemon=True).start()

    def prepare(self, connection: Connection) -> None:
        [(encoding, schema)] = connection.run("SELECT current_setting('server_encoding'), current_schema()::text")
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise Refusal(f"{self.name} holds only {encoding} text", "create a database with ENCODING 'UTF8'")
        if schema is None:
            connection.run(f"CREATE SCHEMA {SCHEMA}")

    def back_up(self, connection: Connection, version: str, build: Callable[[], None]) -> str:
        """Built by the migrations, it has keys and counters of its own, and can be renamed into the journal's place."""
        backup = f"{SCHEMA}_v{version}"
        connection.run(
            f"DROP SCHEMA IF EXISTS {backup} CASCADE; CREATE SCHEMA {backup}; SET LOCAL search_path = {backup}"
        )
        build()
        for (table,) in connection.run("SELECT tablename::text FROM pg_tables WHERE schemaname = ?", [backup]):
            connection.run(f"DELETE FROM {table}; INSERT INTO {table} SELECT * FROM {SCHEMA}.{table}")
        connection.run("SELECT setval(sequencename::text, last_value) FROM pg_sequences WHERE schemaname = ?", [SCHEMA])
        connection.run(f"SET LOCAL search_path = {SCHEMA}")
        return f"the schema {backup}"

    def close(self) -> None:
        self._closed.set()

    def _listen(self, heard: Callable[[], None]) -> None:
        while not self._closed.is_set():
            with suppress(psycopg.Error, JournalError), self.connect() as driver:
                driver.execute(f"LISTEN {SCHEMA}")
                # Nobody was listening until now.
                heard()
                while not self._closed.is_set():
                    for notice in driver.notifies(timeout=1):
                        if notice.payload != self._signature:
                            heard()
            self._closed.wait(RELISTEN_AFTER)


def _parsed(url: str) -> dict[str, Any]:
    """No part of a faulty URL is shown, since any may be a piece of its password."""
    user = url.partition("://")[2].rpartition("@")[0]
    with suppress(psycopg.Error, ValueError):
        if not {"@", "/"} & set(user):
            return conninfo_to_dict(url)
    raise Refusal(
        "the journal's URL cannot be read",
        "write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with %40 for @, %2F for / and %25 for % in a name "
        "or password",
    )
