"""A journal's version: refusing a newer one, and migrating an older one once it is backed up."""

import logging
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, inspect
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from ...core.errors import Refusal
from ...core.text import one_line
from .statements import DriverConnection
from .store import Store

_MIGRATIONS = Path(__file__).parents[1] / "migrations"
KNOWN = sorted((file.stem.removeprefix("v") for file in _MIGRATIONS.glob("versions/v*.py")), key=int)
LATEST = KNOWN[-1]
_ASK = "SELECT version_num FROM alembic_version"


class OtherVersion(Refusal, SQLAlchemyError):
    """To a flow it is the journal's trouble, and not a step's."""


def version_of(store: Store, line: DriverConnection) -> str | None:
    """None for a journal that has no tables yet."""
    found = line.run(_ASK) if inspect(line.connection).has_table("alembic_version") else []
    version = found[0][0] if found else None
    if version not in (None, *KNOWN):
        raise OtherVersion(
            f"{store.name} was written by a newer laneherd: it has version {version}, and this one knows {LATEST}",
            "upgrade laneherd, or go back to the journal's backup as docs/upgrading.md says",
        )
    return version


def require_latest(store: Store, line: DriverConnection) -> None:
    """Another host may migrate the journal at any time."""
    [(version,)] = line.run(_ASK)
    if version != LATEST:
        raise OtherVersion(
            f"{store.name} now has version {version}, and this laneherd writes only to version {LATEST}",
            "give every host the same laneherd, then on this one: laneherd down, and start it again",
        )


def migrate(store: Store, line: DriverConnection) -> None:
    """In the writer's transaction, so it happens once, and wholly or not at all."""
    version = version_of(store, line)
    if version == LATEST:
        return
    if version is None:
        store.prepare(line)
    else:
        try:
            backup = store.back_up(line, version, partial(upgrade, line.connection, version))
        except (OSError, DBAPIError) as error:
            raise Refusal(
                f"{store.name} was not migrated, since it cannot be backed up: {reason(error)}",
                "make room for a copy of it, or allow one, and start again",
            ) from None
        logging.getLogger(__name__).warning("the journal is migrated to version %s; its backup is %s", LATEST, backup)
    upgrade(line.connection, LATEST)


def upgrade(connection: Connection, version: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, version)


def reason(error: Exception) -> str:
    """In the driver's words, without the statement."""
    return one_line(str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0], 300)
