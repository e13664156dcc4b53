"""Goals and tracker boards."""

from typing import Any

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Float, Integer, Text

revision = "3"
down_revision = "2"


def _create(table: str, /, **types: Any) -> None:
    columns = (Column[Any](name, kind, primary_key=name == "id") for name, kind in types.items())
    op.create_table(table, *columns, sqlite_autoincrement=True)


def upgrade() -> None:
    op.add_column("boards", Column("kind", Text, server_default="plan"))
    op.add_column("works", Column("launch", JSON))
    # fmt: off
    _create(
        "backlogs", id=Integer, root=Text, goal=Text, launched_only=Boolean, seq=Integer, retry_at=Float,
        unreachable=Float, unshared=JSON, closing=JSON,
    )
    _create(
        "claims", id=Integer, board=Integer, commit=Text, held=Boolean, begun=Boolean, ending=Text, reason=Text,
        ended=Float, told=JSON, refused=JSON, retry_at=Float, was_started=Boolean, doubt=Text,
    )
    # fmt: on
    op.create_index("ix_claims_board", "claims", ["board"])
