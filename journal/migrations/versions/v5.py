"""Several machines."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Float, Integer, Text

revision = "5"
down_revision = "4"


def upgrade() -> None:
    for table in ("projects", "runs", "agents", "long_jobs"):
        op.add_column(table, Column("host", Text))
    op.add_column("projects", Column("origin", Text))
    op.add_column("works", Column("moved_from", Text))
    op.create_table(
        "hosts",
        Column("name", Text, primary_key=True),
        Column("home", Text),
        Column("beats", Integer),
        Column("lost", Float),
    )
    op.create_table(
        "clones",
        Column("id", Text, primary_key=True),
        Column("project", Text),
        Column("host", Text),
        Column("root", Text),
        Column("takes", Boolean),
        Column("worktrees", JSON),
    )
    op.create_table("settings", Column("id", Text, primary_key=True), Column("digest", Text), Column("files", JSON))
