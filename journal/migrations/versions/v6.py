"""What approvals showed, flags, bases' tips and proofs, accepted settings, the sole host, coded reasons, sandboxes."""

import re
import time
from typing import Any

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, Float, Integer, Text, bindparam, column, false, table, text

revision = "6"
down_revision = "5"

_SENTENCES: list[tuple[str, str, dict[str, Any]]] = [
    ("is launched", "launched", {}),
    ("merged as (?P<commit>[0-9a-f]{8})", "merged", {}),
    (r"ticked on (?P<base>\S+)", "ticked", {}),
    ("needed no change", "unchanged", {}),
    ("its pipeline ended without a merge", "unmerged", {}),
    ("paused; laneherd resume goes on", "paused", {}),
    ("the board is stopped; laneherd start continues it", "board_stopped", {}),
    ("no stock worker executes it; retry its flow run in Prefect, or cancel it", "deserted", {}),
    (r"queued: agents\.kill_switch is on", "no_agent_slot", {"max_parallel": None}),
    ("a person has the agent (?P<agent>.+), until they leave it", "agent_held", {"attached": True}),
    (
        "a person has the agent (?P<agent>.+), until it is quiet, or: laneherd agent resume (?P=agent)",
        "agent_held",
        {"attached": False},
    ),
    ("in the forge's own merge queue", "in_forge_queue", {}),
    ("stopped by (?P<by>(?P<kind>owner|coordinator|lane)(?: .+)?)", "stopped_by", {}),
]
"""As version 5 has stored them: a pattern, its code, and the data that is not in the pattern's groups."""
_JOB = re.compile(r"job ([1-9][0-9]*) \((.*)\)(?: at (0|[1-9][0-9]*)/(0|[1-9][0-9]*))?")


def upgrade() -> None:
    op.add_column("requests", Column("fork", Text))
    op.add_column("callers", Column("worktree", Text))
    op.add_column("long_jobs", Column("worktree", Text))
    op.add_column("boards", Column("forked", Boolean, server_default=false()))
    op.add_column("works", Column("merged_into", Text))
    op.add_column("works", Column("dropped", JSON, server_default="[]"))
    op.add_column("works", Column("flags", JSON, server_default="[]"))
    op.add_column("works", Column("flags_of", Text))
    op.add_column("requests", Column("flags", JSON, server_default="[]"))
    op.add_column("boards", Column("has_own_base", Boolean, server_default=false()))
    op.add_column("boards", Column("red_base", Boolean, server_default=false()))
    op.add_column("boards", Column("proof", Text))
    op.add_column("boards", Column("night", Float))
    op.add_column("requests", Column("chosen", Text))
    op.add_column("works", Column("sorting", JSON))
    op.add_column("works", Column("below", JSON, server_default="[]"))
    op.add_column("works", Column("taken_in", JSON, server_default="[]"))
    op.add_column("works", Column("green", JSON))
    op.add_column("pulls", Column("onto", Text))
    op.add_column("pulls", Column("moved_at", Text))
    op.add_column("pulls", Column("reopening", Boolean, server_default=false()))
    op.add_column("boards", Column("taking_out", Boolean, server_default=false()))
    op.add_column("boards", Column("asked_only", Boolean, server_default=false()))
    op.add_column("projects", Column("queue_paused", Boolean, server_default=false()))
    op.add_column("queued", Column("model", Text))
    op.add_column("queued", Column("effort", Text))
    op.add_column("queued", Column("board", Integer))
    for name in ("fresh", "land", "stop_on_failure"):
        op.add_column("queued", Column(name, Boolean, server_default=false()))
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
    _code_reasons()
    _keep_plans()
    _widen_limits()
    _mark_what_is_due()
    _index_for_long_histories()
    _tally_spending()


def _code_reasons() -> None:
    """Each `reason` becomes a code with data. A sentence that no code fits stays as it is, under the code `text`."""
    connection = op.get_bind()
    op.add_column("agents", Column("pane_state", Text))
    op.execute(
        "UPDATE agents SET pane_state = NULLIF(reason, ''), reason = '' WHERE origin = 'found' AND closed IS NULL"
    )
    for name in ("works", "runs", "merges", "agents"):
        op.execute(f"ALTER TABLE {name} RENAME COLUMN reason TO sentence")
        op.add_column(name, Column("reason", JSON))
        rows = table(name, column("id"), column("reason", JSON))
        found = connection.execute(text(f"SELECT id, sentence FROM {name}")).all()
        if values := [{"key": id, "coded": _coded(sentence or "")} for id, sentence in found]:
            connection.execute(
                rows.update().where(rows.c.id == bindparam("key")).values(reason=bindparam("coded")), values
            )
        op.execute(f"ALTER TABLE {name} DROP COLUMN sentence")
    op.add_column("requests", Column("withdrawn_for", Text))
    op.execute(
        "UPDATE requests SET withdrawn_for = 'doubt_changed'"
        " WHERE state = 'withdrawn' AND answer = 'its place on the board has changed'"
    )


def _coded(sentence: str) -> dict[str, Any]:
    """A run with parallel steps has joined their sentences with "; ", which also stands inside some."""
    pieces, parts = sentence.split("; "), list[dict[str, Any]]()
    while pieces:
        if len(pieces) > 1 and (whole := _recognised("; ".join(pieces[:2]))):
            parts.append(whole)
            del pieces[:2]
        else:
            piece = pieces.pop(0)
            parts.append(_recognised(piece) or _reason("text", text=piece))
    if all(part["code"] == "text" for part in parts):
        return _reason("text", text=sentence)
    return parts[0] if len(parts) == 1 else _reason("several", *parts, more=0)


def _recognised(sentence: str) -> dict[str, Any] | None:
    for pattern, code, fixed in _SENTENCES:
        if found := re.fullmatch(pattern, sentence):
            return _reason(code, **fixed, **found.groupdict())
    if found := re.fullmatch(r"queued: agents\.max_parallel is ([1-9][0-9]{0,8})", sentence):
        return _reason("no_agent_slot", max_parallel=int(found[1]))
    if sentence.startswith("waits for job "):
        named = [_JOB.fullmatch(each) for each in re.split(r" and (?=job \d)", sentence.removeprefix("waits for "))]
        jobs = [
            _reason("job", id=int(job[1]), name=job[2], progress=job[3] and [int(job[3]), int(job[4])])
            for job in named
            if job
        ]
        return _reason("jobs", *jobs) if len(jobs) == len(named) else None
    return None


def _reason(code: str, /, *parts: dict[str, Any], **data: Any) -> dict[str, Any]:
    return {"code": code, "data": data, "parts": parts}


def _keep_plans() -> None:
    """A plan that an approval has shown stood only in that request's text, quoted."""
    connection, memos = op.get_bind(), table("memos", column("run"), column("key"), column("value", JSON))
    for run, key, shown in connection.execute(text("SELECT run, key, text FROM requests WHERE topic = 'plan'")).all():
        plan = "\n".join(line[2:] for line in shown.split("\n") if line.startswith(">"))
        connection.execute(memos.insert().values(run=run, key=key.removeprefix(f"{run}/"), value=plan))


def _tally_spending() -> None:
    """Each board that has had an agent begins with what its agents' rows say, under no profile."""
    op.add_column("budgets", Column("cost", Float, server_default="0"))
    op.create_table(
        "open_turns",
        Column("id", Text, primary_key=True),
        *(Column(name, Text) for name in ("host", "agent", "directory")),
        Column("choice", JSON),
        Column("board", Integer),
        Column("work", Integer),
        Column("budgets", JSON),
    )
    tallies = op.create_table(
        "tallies",
        Column("id", Text, primary_key=True),
        Column("board", Integer),
        Column("work", Integer),
        Column("profile", Text),
        Column("tokens", BigInteger),
        Column("cost", Float),
        Column("unpriced", Integer),
        Column("uncounted", Integer),
    )
    op.create_index("ix_tallies_board", "tallies", ["board"])
    connection, totals = op.get_bind(), dict[int, dict[str, Any]]()
    boards = {run.id: run.board for run in connection.execute(text("SELECT id, board FROM runs"))}
    # Oldest first, so that the run which has spawned an agent has its board by then.
    spawned = "SELECT runs.id, parent FROM runs JOIN agents ON agents.id = runs.agent ORDER BY runs.started"
    for run, parent in connection.execute(text(spawned)).all():
        boards[run] = boards[run] or boards.get(parent)
    for run, tokens, cost in connection.execute(text("SELECT run, tokens, cost FROM agents")).all():
        if board := boards.get(run):
            total = totals.setdefault(board, {"id": f"{board}/", "board": board, "tokens": 0, "cost": 0})
            total["tokens"] += tokens or 0
            total["cost"] += cost or 0
    op.bulk_insert(tallies, [{**total, "profile": "", "unpriced": 0, "uncounted": 0} for total in totals.values()])


def _mark_what_is_due() -> None:
    """What was found by searching the events is now written down with each."""
    op.create_table(
        "feeds",
        Column("id", Text, primary_key=True),
        Column("project", Text),
        Column("board", Integer),
        Column("seq", Integer),
        Column("unarchived", Boolean),
    )
    op.execute(
        "INSERT INTO feeds SELECT project || '/' || coalesce(CAST(board AS TEXT), ''), project, board, max(seq), TRUE"
        " FROM events WHERE NOT unlisted GROUP BY project, board"
    )
    op.execute(
        "UPDATE feeds SET unarchived = FALSE"
        " WHERE seq <= (SELECT cursors.seq FROM cursors WHERE cursors.id = feeds.id || '/artifact')"
    )
    op.execute(
        "UPDATE boards SET due = TRUE WHERE EXISTS (SELECT 1 FROM backlogs JOIN events ON events.board = backlogs.id"
        " WHERE backlogs.id = boards.id AND events.seq > backlogs.seq AND (kind IN ('lane.started', 'lane.repair',"
        " 'lane.progress', 'lane.unchanged', 'lane.done', 'lane.failed', 'pr.published', 'pr.merged', 'run.retried',"
        " 'ticket.released', 'ticket.cancelled') OR substr(kind, 1, 8) IN ('request.', 'decision')))"
    )
    op.execute("ALTER TABLE backlogs DROP COLUMN seq")
    op.add_column("boards", Column("ended", Float, server_default="0"))
    op.execute(
        "UPDATE boards SET ended = coalesce((SELECT max(time) FROM events WHERE events.board = boards.id), 0)"
        " WHERE state IN ('done', 'failed') AND path != ''"
    )
    op.add_column("runs", Column("pruned", Boolean, server_default=false()))
    # Nothing says how old these are, so they count from now.
    for name, when in (("cursors", "seen"), ("greens", "time")):
        op.add_column(name, Column(when, Float))
        op.execute(f"UPDATE {name} SET {when} = {time.time()}")


def _index_for_long_histories() -> None:
    """SQLite has no statistics here, and takes the index with the most columns that a query names."""
    replaced = {
        "runs": ("trigger", "state"),
        "works": ("board",),
        "claims": ("board",),
        "requests": ("run", "work", "state"),
        "merges": ("state",),
        "pulls": ("state",),
    }
    for name, columns in replaced.items():
        for each in columns:
            op.drop_index(f"ix_{name}_{each}", name)
    indexes = {
        "events": (
            "project seq",
            "project unlisted seq",
            "project board unlisted seq",
            "project kind time",
            "run kind",
        ),
        "feeds": ("project seq", "unarchived"),
        "boards": ("project state ended", "state", "due", "proof", "path"),
        "backlogs": ("retry_at",),
        "works": ("board state", "board state digest", "board key", "lane state", "branch outside"),
        "claims": ("board held",),
        "runs": ("state project", "trigger state", "board state", "pipeline project started", "pruned ended", "event"),
        "requests": ("state project", "run state", "work state", "board state", "project closed"),
        "merges": ("state enqueued", "run state"),
        "pulls": ("state project",),
        "bases": ("ref project",),
        "holds": ("cleared",),
        "leases": ("holder",),
        "agents": ("parent",),
        "queued": ("run", "board"),
    }
    for name, own in indexes.items():
        for columns in map(str.split, own):
            op.create_index("_".join(["ix", name, *columns]), name, columns)
    for name, rare in (("lanes", "dev"), ("lanes", "worktree"), ("agents", "turn")):
        op.execute(f"CREATE INDEX ix_{name}_with_{rare} ON {name} (host) WHERE {rare} IS NOT NULL")
    op.execute("CREATE INDEX ix_bases_with_trespass ON bases (project) WHERE trespass IS NOT NULL")


def _widen_limits() -> None:
    """A usage limit becomes one of several things that may keep a profile from working."""
    op.add_column("limits", Column("setback", JSON))
    op.add_column("limits", Column("is_told", Boolean, server_default=false()))
    op.add_column("limits", Column("request", Integer))
    op.add_column("limits", Column("windows", JSON, server_default="[]"))
    connection, limits = op.get_bind(), table("limits", column("id"), column("setback", JSON))
    for id, until in connection.execute(text("SELECT id, until FROM limits")).all():
        setback = {"cause": "limit", "until": until, "since": 0, "latest": 0}
        connection.execute(limits.update().where(limits.c.id == id).values(setback=setback))
    op.drop_column("limits", "until")


def _name_the_sole_host() -> None:
    """A journal that no host has joined is a single machine's, whose rows had no host or its hostname of the day."""
    if op.get_bind().execute(text("SELECT name FROM hosts")).first() is None:
        for name in ("projects", "lanes", "runs", "children", "agents", "long_jobs"):
            op.execute(f"UPDATE {name} SET host = '(local)' WHERE host IS NULL OR substr(host, 1, 6) != 'stock:'")
        op.execute(
            "INSERT INTO clones (id, project, host, root, takes, worktrees)"
            " SELECT projects.id || '/' || host, projects.id, host, root, TRUE, worktrees"
            " FROM projects LEFT JOIN watches ON watches.id = projects.id"
        )
    op.drop_column("watches", "worktrees")
    op.drop_column("leases", "host")
