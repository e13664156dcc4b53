"""Sources and chat channels."""

from typing import Any

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Float, Integer, Text, false

revision = "2"
down_revision = "1"


def _create(table: str, /, **types: Any) -> None:
    op.create_table(table, *(Column[Any](name, kind, primary_key=name == "id") for name, kind in types.items()))


def upgrade() -> None:
    op.add_column("events", Column("request", Integer))
    op.add_column("events", Column("unlisted", Boolean, server_default=false()))
    # fmt: off
    _create(
        "sources", id=Text, project=Text, name=Text, file=Text, every=Float, version=Text, removed=Boolean,
        due=Boolean, identity=Text, read=Float, entries=Integer, failing_since=Float, problem=Text, not_before=Float,
    )
    _create("entries", id=Text, source=Text, key=Text, marks=JSON, updated=Text, earlier=Text, left=Float)
    _create(
        "channels", id=Text, project=Text, name=Text, seq=Integer, attempts=Integer, retry_at=Float, problem=Text,
        paused=Float, kept=JSON, cron=Text, zone=Text, digested=Float, due=Boolean, removed=Float, taken=JSON,
    )
    # fmt: on
    op.create_index("ix_entries_source", "entries", ["source"])
