"""Which agent a caller means. A lane sees only itself and those that it has spawned, and directs only the latter."""

from ...core.documents.model_errors import suggestion
from ...core.errors import Refusal
from ...core.inbox.callers import Caller
from ...core.text import one_line
from ...journal.db.transaction import Transaction
from ...journal.records.agents import AgentRecord

LISTED = 50


def agent_named(tx: Transaction, projects: tuple[str, ...], name: str) -> AgentRecord:
    """Of several, the one that is open, else the latest."""
    found = tx.agents.all(project=projects, name=name)
    open_ones = [agent for agent in found if agent.closed is None]
    if len({agent.project for agent in open_ones}) > 1:
        raise Refusal(f'several projects have an agent "{name}"', "call it from inside the project")
    if not found:
        known = {agent.name for agent in tx.agents.all(project=projects, closed=None)}
        raise Refusal(f'there is no agent "{one_line(name, 60)}"{suggestion(name, known)}', "laneherd agent list --all")
    return max(open_ones or found, key=lambda agent: agent.closed or agent.started)


def callers_agent(tx: Transaction, caller: Caller, name: str | None) -> AgentRecord | None:
    """`name` tells apart the agents of one run."""
    own = tx.agents.all(run=caller.name, origin=("pipeline", "spawned")) if caller.kind == "lane" else []
    return next((agent for agent in own if agent.name == name), own[0] if own else None)


def may_direct(tx: Transaction, caller: Caller, agent: AgentRecord) -> bool:
    if caller.kind != "lane":
        return True
    # A spawned agent has a new run for each message, and keeps its children.
    run, parent = tx.runs.get(caller.name), tx.runs.find(id=agent.parent)
    return parent is not None and parent.lineage == run.lineage


def agent_for_caller(tx: Transaction, caller: Caller, projects: tuple[str, ...], name: str) -> AgentRecord:
    if not may_direct(tx, caller, agent := agent_named(tx, projects, name)):
        raise Refusal(f"a lane may use only the agents that it has spawned, and {name} is none", "laneherd agent list")
    return agent


def visible_agents(tx: Transaction, caller: Caller, projects: tuple[str, ...], with_closed: bool) -> list[AgentRecord]:
    """The oldest first. Of those that are closed, only the latest."""
    origins = ("pipeline", "spawned", "found")
    found = tx.agents.all(project=projects, origin=origins, closed=None)
    if with_closed:
        closed = [agent for agent in tx.agents.all(project=projects, origin=origins) if agent.closed]
        found += sorted(closed, key=lambda agent: agent.closed or 0)[-LISTED:]
    seen = [agent for agent in found if may_direct(tx, caller, agent) or agent.run == caller.name]
    return sorted(seen, key=lambda agent: agent.started)
