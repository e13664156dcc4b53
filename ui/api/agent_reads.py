"""The API's routes for looking at agents: their state, results, logs and context."""

import asyncio
from pathlib import Path

from fastapi import APIRouter
from pydantic import BaseModel, Field

from ...adapters.agents import agent_for
from ...adapters.process.children import Child
from ...core.agents.context_fill import ContextSettings, ContextUse, Fill, read_fill
from ...core.agents.profile import Profile
from ...core.errors import Refusal
from ...core.inbox.callers import refuse_lanes
from ...engine.agents import takeover
from ...engine.agents.turn_process import TOLD
from ...journal import agents
from ...journal.db.transaction import Transaction
from ...journal.hosts import require_here
from ...journal.records.agents import AgentRecord
from ..views.agents import AgentView, agent_named
from .access import Calling, Engine
from .agent_access import agent_for_caller, callers_agent, may_direct, projects_for
from .long_polling import wait_until

LISTED = 50

router = APIRouter()


class TurnLog(BaseModel):
    prompt: str
    lines: list[str]


class OwnContext(BaseModel):
    directory: Path
    kind: str
    session: str
    tokens: int = Field(ge=0)
    window: int | None = Field(gt=0)


@router.get("/agents")
async def listing(directory: Path, everything: bool, caller: Calling, services: Engine) -> list[AgentView]:
    projects = await projects_for(services, caller, directory)
    with services.journal.read() as tx:
        kinds = ("pipeline", "spawned", "found")
        found = tx.agents.all(project=projects, origin=kinds, closed=None)
        if everything:
            closed = [agent for agent in tx.agents.all(project=projects, origin=kinds) if agent.closed]
            found += sorted(closed, key=lambda agent: agent.closed or 0)[-LISTED:]
        seen = [agent for agent in found if may_direct(tx, caller, agent) or agent.run == caller.name]
        return [
            AgentView.of(tx, agent).model_copy(update={"pane": takeover.pane_of(services, agent)})
            for agent in sorted(seen, key=lambda agent: agent.started)
        ]


@router.get("/agent")
async def result(
    directory: Path, name: str, caller: Calling, services: Engine, unlike: str = "", run: str = "", message: int = 0
) -> AgentView:
    """With `unlike`, waits a while for a state and reason other than that.

    With `run` or `message` it is the result of that prompt, whatever the agent has gone on to.
    """
    id = (await agent_for_caller(services, caller, directory, name)).id

    def outcome(tx: Transaction) -> dict[str, str | None]:
        """Empty until that prompt has one."""
        if (ended := tx.runs.find(id=run, agent=id, state="completed")) and "message" in ended.outputs:
            return {"state": "idle", "reason": "", "error": None, "message": ended.outputs["message"]}
        if tx.messages.find(id=message, agent=id, state="undelivered"):
            return {"message": None, "error": view(tx).error or "it never got the message"}
        return {}

    def view(tx: Transaction) -> AgentView:
        return AgentView.of(tx, tx.agents.get(id), with_result=True)

    await wait_until(services.journal, lambda tx: outcome(tx) or f"{(now := view(tx)).state}: {now.reason}" != unlike)
    with services.journal.read() as tx:
        return view(tx).model_copy(update=outcome(tx))


@router.get("/agent/logs")
async def logs(directory: Path, name: str, turns: int, caller: Calling, services: Engine) -> list[TurnLog]:
    agent = await agent_for_caller(services, caller, directory, name)
    require_here(agent.host, services.journal.here, agent.name)
    if agent.choice is None:
        terminal = takeover.terminal_of(services, agent)
        screen = await asyncio.to_thread(terminal.read, agent.pane) if terminal and agent.pane else ""
        return [TurnLog(prompt="", lines=[screen])]
    children = [Child(folder) for folder in takeover.home_of(services, agent).glob("*")]
    told = sorted((child for child in children if child.kept(TOLD) is not None), key=lambda child: child.kept_at(TOLD))
    return [await asyncio.to_thread(_log, agent.choice.profile, child) for child in told[-turns:]]


@router.get("/context")
async def context(
    directory: Path, caller: Calling, services: Engine, name: str = "", own: str = ""
) -> dict[str, ContextUse | None]:
    """Of the one that is named, else of the caller's own agent, else of all."""
    projects = await projects_for(services, caller, directory)
    with services.journal.read() as tx:
        one = agent_named(tx, projects, name) if name else callers_agent(tx, caller, own)
        if one is None and caller.kind == "lane":
            raise Refusal("the caller is no agent", "laneherd context NAME")
        found = [one] if one else tx.agents.all(project=projects, closed=None)
        return {agent.name: agent.context for agent in found}


@router.post("/context")
async def note_own_context(own: OwnContext, caller: Calling, services: Engine) -> ContextUse:
    """A coordinator says how full its own context is."""
    refuse_lanes(caller, "speak for a coordinator")
    projects = await projects_for(services, caller, own.directory)
    settings = services.checkout(projects[0]).config().agents.context if projects else ContextSettings()
    reading = read_fill(Fill(own.tokens, own.window), settings.coordinator, settings.window)
    with services.journal.write() as tx:
        for project in projects[:1]:
            name = caller.name or "coordinator"
            id = f"coordinator:{project}/{name}"
            agent = tx.agents.find(id=id, session=own.session) or tx.agents.put(
                AgentRecord(
                    id=id, project=project, name=name, origin="coordinator", kind=own.kind, session=own.session,
                    directory=str(own.directory), host=tx.here, started=tx.now,
                )
            )  # fmt: skip
            agents.note_context(tx, agent, reading)
    return reading


def _log(profile: Profile, child: Child) -> TurnLog:
    turn = agent_for(profile, child)
    turn.look()
    return TurnLog(prompt=(child.kept(TOLD) or b"").decode(), lines=turn.story())
