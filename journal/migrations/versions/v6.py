"""What an approval showed, where the base branches stood, accepted settings, and a host for a single machine."""

import re

from alembic import op
from sqlalchemy import JSON, Column, Integer, Text, text

revision = "6"
down_revision = "5"


def upgrade() -> None:
    op.add_column("requests", Column("fork", Text))
    op.add_column("works", Column("merged_into", Text))
    op.add_column("works", Column("dropped", JSON, server_default="[]"))
    op.create_table(
        "bases",
        Column("id", Text, primary_key=True),
        Column("project", Text),
        Column("ref", Text),
        Column("tip", Text),
        Column("logged", Integer),
        Column("trespass", JSON),
    )
    op.create_table(
        "accepted",
        Column("id", Text, primary_key=True),
        Column("settings", JSON),
        Column("request", Integer),
        Column("wanted", JSON),
    )
    op.execute(
        "UPDATE works SET merged_into = (SELECT base FROM boards WHERE boards.id = works.board)"
        " WHERE merged_as IS NOT NULL"
    )
    op.execute(
        "UPDATE requests SET fork = (SELECT start FROM works WHERE works.id = requests.work) WHERE route = 'merge'"
    )
    _name_the_sole_host()
    connection = op.get_bind()
    for id, shown in connection.execute(
        text("SELECT id, text FROM requests WHERE topic IN ('publish', 'merge')")
    ).all():
        if forks := re.findall(r"^The whole diff: git diff ([0-9a-f]{12}) [0-9a-f]{12}$", shown, re.MULTILINE):
            connection.execute(text("UPDATE requests SET fork = :fork WHERE id = :id"), {"fork": forks[-1], "id": id})


def _name_the_sole_host() -> None:
    """A journal that no host has joined is a single machine's, whose rows had no host or its hostname of the day."""
    if op.get_bind().execute(text("SELECT name FROM hosts")).first() is None:
        for table in ("projects", "lanes", "runs", "children", "agents", "long_jobs"):
            op.execute(f"UPDATE {table} SET host = '(local)' WHERE host IS NULL OR substr(host, 1, 6) != 'stock:'")
        op.execute(
            "INSERT INTO clones (id, project, host, root, takes, worktrees)"
            " SELECT projects.id || '/' || host, projects.id, host, root, TRUE, worktrees"
            " FROM projects LEFT JOIN watches ON watches.id = projects.id"
        )
    op.drop_column("watches", "worktrees")
    op.drop_column("leases", "host")
