"""The dashboard."""

from alembic import op
from sqlalchemy import Column, Float, Text

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.add_column("works", Column("ready_at", Float))
    op.add_column("agents", Column("cost", Float, server_default="0"))
    op.create_table("passes", Column("id", Text, primary_key=True), Column("kind", Text), Column("expires", Float))
