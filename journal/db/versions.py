"""A journal's version: refusing a newer one, and migrating an older one once it is backed up."""

import logging
from collections.abc import Generator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import sqlalchemy
from sqlalchemy.exc import DBAPIError

from ...core.errors import Refusal
from ...core.text import one_line
from .errors import JournalError, journal_error
from .store import Connection, Store

_MIGRATIONS = Path(__file__).parents[1] / "migrations"
KNOWN = sorted((file.stem.removeprefix("v") for file in _MIGRATIONS.glob("versions/v*.py")), key=int)
LATEST = KNOWN[-1]
_ASK = "SELECT version_num FROM alembic_version"


class OtherVersion(Refusal, JournalError):
    """To a flow it is the journal's trouble, and not a step's."""


def open_version(store: Store, migrate: bool) -> str | None:
    """None for a journal that has no tables yet. A migration happens once, and wholly or not at all."""
    with transaction(store, writing=migrate) as (connection, alchemy):
        found = connection.run(_ASK) if sqlalchemy.inspect(alchemy).has_table("alembic_version") else []
        version = found[0][0] if found else None
        if version not in (None, *KNOWN):
            raise OtherVersion(
                f"{store.name} was written by a newer laneherd: it has version {version}, and this one knows {LATEST}",
                "upgrade laneherd, or go back to the journal's backup as docs/upgrading.md says",
            )
        if not migrate or version == LATEST:
            return version
        if version is None:
            store.prepare(connection)
        else:
            _back_up(store, connection, alchemy, version)
        upgrade(alchemy, LATEST)
        return LATEST


def require_latest(store: Store, connection: Connection) -> None:
    """Another host may migrate the journal at any time."""
    [(version,)] = connection.run(_ASK)
    if version != LATEST:
        raise OtherVersion(
            f"{store.name} now has version {version}, and this laneherd writes only to version {LATEST}",
            "give every host the same laneherd, then on this one: laneherd down, and start it again",
        )


@contextmanager
def transaction(store: Store, writing: bool) -> Generator[tuple[Connection, sqlalchemy.Connection]]:
    """One transaction that heeds no version, as the store knows it and as Alembic needs it."""
    with _as_journal_errors(), store.engine.connect() as alchemy, alchemy.begin():
        connection = store.begin(alchemy.connection.driver_connection, writing)
        yield connection, alchemy
        store.commit(connection)


def upgrade(alchemy: sqlalchemy.Connection, version: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": alchemy})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, version)


def _back_up(store: Store, connection: Connection, alchemy: sqlalchemy.Connection, version: str) -> None:
    try:
        with _as_journal_errors():
            backup = store.back_up(connection, version, partial(upgrade, alchemy, version))
    except (OSError, JournalError) as error:
        raise Refusal(
            f"{store.name} was not migrated, since it cannot be backed up: {one_line(str(error), 300)}",
            "make room for a copy of it, or allow one, and start again",
        ) from None
    logging.getLogger(__name__).warning("the journal is migrated to version %s; its backup is %s", LATEST, backup)


@contextmanager
def _as_journal_errors() -> Generator[None]:
    try:
        yield
    except DBAPIError as error:
        raise journal_error(error.orig or error) from error
