"""Which agents a caller may see and direct: a lane only itself and those that it has spawned."""

from pathlib import Path

from ...core.errors import Refusal
from ...core.inbox.callers import Caller
from ...engine.projects.registry import project_ids_at
from ...engine.services import Services
from ...journal.db.transaction import Transaction
from ...journal.records.agents import AgentRecord
from ..views.agents import agent_named


async def projects_for(services: Services, caller: Caller, directory: Path) -> tuple[str, ...]:
    if caller.kind != "lane":
        return await project_ids_at(services, directory)
    with services.journal.read() as tx:
        return (tx.runs.get(caller.name).project,)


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


async def agent_for_caller(services: Services, caller: Caller, directory: Path, name: str) -> AgentRecord:
    projects = await projects_for(services, caller, directory)
    with services.journal.read() as tx:
        if not may_direct(tx, caller, agent := agent_named(tx, projects, name)):
            raise Refusal(
                f"a lane may use only the agents that it has spawned, and {name} is none", "laneherd agent list"
            )
    return agent
