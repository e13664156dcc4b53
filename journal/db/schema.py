"""The tables as they are today. `records.py` says what the columns mean; a change here needs a migration."""

from typing import Any

from sqlalchemy import JSON, Boolean, Column, Float, Integer, MetaData, Table, Text, UniqueConstraint

metadata = MetaData()
Json = JSON(none_as_null=True)


def _table(name: str, /, *, unique: tuple[str, ...] = (), indexed: tuple[str, ...] = (), **types: Any) -> Table:
    """The first column is the key. A number there is never given out twice."""
    key = next(iter(types))
    columns = [Column[Any](c, kind, primary_key=c == key, index=c in indexed) for c, kind in types.items()]
    constraints = [UniqueConstraint(*unique, name=f"uq_{name}")] if unique else []
    return Table(name, metadata, *columns, *constraints, sqlite_autoincrement=types[key] is Integer)


# fmt: off
projects = _table("projects", id=Text, name=Text, root=Text, host=Text, origin=Text, unique=("name",))
boards = _table(
    "boards", id=Integer, project=Text, name=Text, path=Text, base=Text, state=Text, problem=Text, hold=Text,
    started_with=Text, round=Integer, due=Boolean, files=Json, hosted=Boolean, target=Text, kind=Text,
    unique=("project", "name"),
)
lanes = _table(
    "lanes", id=Integer, board=Integer, name=Text, host=Text, port=Integer, worktree=Text, note=Text, dev=Text,
    unique=("board", "name"),
)
works = _table(
    "works", id=Integer, board=Integer, key=Text, lane=Integer, position=Integer, definition=Json, state=Text,
    reason=Text, ready=Boolean, run=Text, brief=Text, message=Text, carries=Text, start=Text, branch=Text,
    worktree=Text, verified=Text, head=Text, checks=Json, merged_as=Text, digest=Text, facts=Json,
    outside=Text, pinned=Text, red=Json, launch=Json, ready_at=Float, moved_from=Text, merged_into=Text, dropped=Json,
    indexed=("board", "state"),
)
runs = _table(
    "runs", id=Text, project=Text, board=Integer, work=Integer, name=Text, pipeline=Text, source=Text,
    revision=Integer, inputs=Json, trigger=Text, event=Integer, depth=Integer, state=Text, activity=Text, reason=Text,
    wakes=Integer, wake_at=Float, paused=Boolean, cancels=Integer, hurried=Boolean, skips=Json, archived=Boolean,
    untidy=Boolean, flow_run=Text, form=Text, outputs=Json, origins=Json, started=Float, ended=Float, agent=Text,
    host=Text, indexed=("state", "untidy", "trigger", "flow_run", "agent"),
)
definitions = _table("definitions", id=Text, value=Json)
steps = _table(
    "steps", id=Integer, run=Text, key=Text, label=Text, is_leaf=Boolean, state=Text, result=Json, reopened=Integer,
    started=Float, ended=Float, unique=("run", "key"),
)
agents = _table(
    "agents", id=Text, project=Text, name=Text, origin=Text, lane=Integer, run=Text, step=Text, kind=Text, choice=Json,
    directory=Text, session=Text, forks=Boolean, turn=Text, pane=Text, reason=Text, message=Text, answered_by=Text,
    tokens=Integer, context=Json, interrupted=Boolean, typed=Float, taken_over=Boolean, attached=Json, depth=Integer,
    parent=Text, spawner=Text, withheld=Json, started=Float, closed=Float, untidy=Boolean, cost=Float,
    host=Text, indexed=("name", "lane", "run", "closed", "untidy"),
)
messages = _table("messages", id=Integer, agent=Text, text=Text, sender=Text, state=Text, turn=Text, indexed=("agent",))
limits = _table("limits", id=Text, until=Float)
budgets = _table(
    "budgets", id=Text, budget=Json, until=Float, since=Float, turns=Integer, tokens=Integer, round=Integer,
)
alarms = _table(
    "alarms", id=Integer, run=Text, step=Text, slot=Text, prompt=Text, at=Float, state=Text, reason=Text,
    indexed=("run",),
)
triggers = _table(
    "triggers", id=Text, project=Text, pipeline=Text, name=Text, trigger=Json, since=Float, fired=Float, seq=Integer,
)
queued = _table(
    "queued", id=Integer, project=Text, position=Integer, slot=Text, prompt=Text, profile=Text, barrier=Boolean,
    state=Text, run=Text, step=Text, result=Text, indexed=("state",),
)
memos = _table("memos", id=Integer, run=Text, key=Text, value=Json, unique=("run", "key"))
children = _table("children", id=Integer, run=Text, key=Text, host=Text, directory=Text, unique=("run", "key"))
requests = _table(
    "requests", id=Integer, key=Text, project=Text, board=Integer, lane=Text, run=Text, work=Integer, kind=Text,
    topic=Text, text=Text, head=Text, options=Json, state=Text, answer=Text, decided_by=Text, relay=Text,
    rule=Text, delivered=Boolean, opened=Float, reminded=Integer, closed=Float, route=Text, delegation=Integer,
    escalation=Text, attachments=Json, paths=Json, recorded=Boolean, fork=Text, unique=("key",),
    indexed=("state", "run", "work"),
)
merges = _table(
    "merges", id=Integer, key=Text, project=Text, run=Text, work=Integer, head=Text, state=Text, reason=Text,
    failure=Json, enqueued=Boolean, number=Integer, unique=("key",), indexed=("state",),
)
holds = _table(
    "holds", id=Integer, project=Text, reason=Text, by=Text, cause=Text, fixes=Json, since=Float, cleared=Float,
)
delegations = _table(
    "delegations", id=Integer, project=Text, coordinator=Text, scope=Json, granted=Float, expires=Float, revoked=Float,
)
long_jobs = _table(
    "long_jobs", id=Integer, project=Text, name=Text, run=Text, step=Text, by=Text, command=Json, cwd=Text, state=Text,
    exit_code=Integer, progress=Json, offset=Integer, moved=Float, stall_after=Float, stalled=Boolean,
    delivered=Boolean, started=Float, ended=Float, host=Text, indexed=("state", "run"),
)
watches = _table(
    "watches", id=Text, site=Json, due=Boolean, every=Float, down_since=Float, account=Text, mark=Json, bases=Json,
    moved=Float, deploys=Json, deploys_of=Text,
)
pulls = _table(
    "pulls", id=Integer, project=Text, number=Integer, work=Integer, state=Text, shown=Json, told=Json, head=Text,
    pushed=Float, touched=Float, stale=Boolean, stirred=Float, feedback=Integer, handed=Json, owed=Json,
    unique=("project", "number"), indexed=("work", "state"),
)
probes = _table(
    "probes", id=Integer, project=Text, kind=Text, work=Integer, label=Text, commit=Text, target=Text,
    url=Text, state=Text, reason=Text, since=Float, indexed=("state", "work"),
)
bases = _table("bases", id=Text, project=Text, ref=Text, tip=Text, logged=Integer, trespass=Json)
accepted = _table("accepted", id=Text, settings=Json, request=Integer, wanted=Json)
greens = _table("greens", id=Text, checks=Json)
events = _table(
    "events", seq=Integer, time=Float, project=Text, board=Integer, lane=Text, run=Text, kind=Text, text=Text,
    data=Json, wakes=Boolean, request=Integer, unlisted=Boolean, indexed=("board",),
)
sources = _table(
    "sources", id=Text, project=Text, name=Text, file=Text, every=Float, version=Text, removed=Boolean, due=Boolean,
    identity=Text, read=Float, entries=Integer, failing_since=Float, problem=Text, not_before=Float,
)
entries = _table(
    "entries", id=Text, source=Text, key=Text, marks=Json, updated=Text, earlier=Text, left=Float, indexed=("source",),
)
channels = _table(
    "channels", id=Text, project=Text, name=Text, seq=Integer, attempts=Integer, retry_at=Float, problem=Text,
    paused=Float, kept=Json, cron=Text, zone=Text, digested=Float, due=Boolean, removed=Float, taken=Json,
)
backlogs = _table(
    "backlogs", id=Integer, root=Text, goal=Text, launched_only=Boolean, seq=Integer, retry_at=Float,
    unreachable=Float, unshared=Json, closing=Json,
)
claims = _table(
    "claims", id=Integer, board=Integer, commit=Text, held=Boolean, begun=Boolean, ending=Text, reason=Text,
    ended=Float, told=Json, refused=Json, retry_at=Float, was_started=Boolean, doubt=Text, indexed=("board",),
)
cursors = _table("cursors", id=Text, seq=Integer)
leases = _table("leases", name=Text, holder=Text, host=Text, epoch=Integer)
callers = _table("callers", token=Text, kind=Text, name=Text)
passes = _table("passes", id=Text, kind=Text, expires=Float)
hosts = _table("hosts", name=Text, home=Text, beats=Integer, lost=Float)
clones = _table("clones", id=Text, project=Text, host=Text, root=Text, takes=Boolean, worktrees=Json)
settings = _table("settings", id=Text, digest=Text, files=Json)
# fmt: on
