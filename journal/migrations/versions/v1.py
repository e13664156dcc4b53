"""The first format of the journal."""

from typing import Any

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Float, Integer, Text, UniqueConstraint

revision = "1"
down_revision = None

_TYPES: dict[str, Any] = {"bool": Boolean, "float": Float, "int": Integer, "json": JSON, "": Text}


def _create(name: str, columns: str, unique: str = "", indexed: str = "") -> None:
    """A column is `name` for text, or `name:type`. The first is the key."""
    specs = [spec.partition(":") for spec in columns.split()]
    op.create_table(
        name,
        *(Column[Any](column, _TYPES[kind], primary_key=column == specs[0][0]) for column, _, kind in specs),
        *([UniqueConstraint(*unique.split(), name=f"uq_{name}")] if unique else []),
        sqlite_autoincrement=specs[0][2] == "int",
    )
    for column in indexed.split():
        op.create_index(f"ix_{name}_{column}", name, [column])


def upgrade() -> None:
    _create("projects", "id name root", unique="name")
    _create(
        "boards",
        "id:int project name path base state problem hold started_with round:int due:bool files:json "
        "hosted:bool target",
        unique="project name",
    )
    _create("lanes", "id:int board:int name host port:int worktree note dev", unique="board name")
    _create(
        "works",
        "id:int board:int key lane:int position:int definition:json state reason ready:bool run brief message "
        "carries start branch worktree verified head checks:json merged_as digest facts:json outside pinned "
        "red:json",
        indexed="board state",
    )
    _create(
        "runs",
        "id project board:int work:int name pipeline source revision:int inputs:json trigger event:int depth:int "
        "state activity reason wakes:int wake_at:float paused:bool cancels:int hurried:bool skips:json "
        "archived:bool untidy:bool flow_run form outputs:json origins:json started:float ended:float agent",
        indexed="trigger state untidy flow_run agent",
    )
    _create("definitions", "id value:json")
    _create(
        "steps",
        "id:int run key label is_leaf:bool state result:json reopened:int started:float ended:float",
        unique="run key",
    )
    _create(
        "agents",
        "id project name origin lane:int run step kind choice:json directory session forks:bool turn pane reason "
        "message answered_by tokens:int context:json interrupted:bool typed:float taken_over:bool attached:json "
        "depth:int parent spawner withheld:json started:float closed:float untidy:bool",
        indexed="name lane run closed untidy",
    )
    _create("messages", "id:int agent text sender state turn", indexed="agent")
    _create("limits", "id until:float")
    _create("budgets", "id budget:json until:float since:float turns:int tokens:int round:int")
    _create("alarms", "id:int run step slot prompt at:float state reason", indexed="run")
    _create("triggers", "id project pipeline name trigger:json since:float fired:float seq:int")
    _create(
        "queued", "id:int project position:int slot prompt profile barrier:bool state run step result", indexed="state"
    )
    _create("memos", "id:int run key value:json", unique="run key")
    _create("children", "id:int run key host directory", unique="run key")
    _create(
        "requests",
        "id:int key project board:int lane run work:int kind topic text head options:json state answer decided_by "
        "relay rule delivered:bool opened:float reminded:int closed:float route delegation:int escalation "
        "attachments:json paths:json recorded:bool",
        unique="key",
        indexed="run work state",
    )
    _create(
        "merges",
        "id:int key project run work:int head state reason failure:json enqueued:bool number:int",
        unique="key",
        indexed="state",
    )
    _create("holds", "id:int project reason by cause fixes:json since:float cleared:float")
    _create("delegations", "id:int project coordinator scope:json granted:float expires:float revoked:float")
    _create(
        "long_jobs",
        "id:int project name run step by command:json cwd state exit_code:int progress:json offset:int moved:float "
        "stall_after:float stalled:bool delivered:bool started:float ended:float",
        indexed="state run",
    )
    _create(
        "watches",
        "id site:json due:bool every:float down_since:float account mark:json bases:json moved:float deploys:json "
        "deploys_of worktrees:json",
    )
    _create(
        "pulls",
        "id:int project number:int work:int state shown:json told:json head pushed:float touched:float stale:bool "
        "stirred:float feedback:int handed:json owed:json",
        unique="project number",
        indexed="work state",
    )
    _create(
        "probes",
        "id:int project kind work:int label commit target url state reason since:float",
        indexed="state work",
    )
    _create("greens", "id checks:json")
    _create("events", "seq:int time:float project board:int lane run kind text data:json wakes:bool", indexed="board")
    _create("cursors", "id seq:int")
    _create("leases", "name holder host epoch:int")
    _create("callers", "token kind name")
