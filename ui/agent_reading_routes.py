"""The API's routes for looking at agents: their state, results, logs and context, and attaching to one."""

import asyncio
import time
from pathlib import Path

from fastapi import APIRouter
from pydantic import BaseModel, Field

from ..adapters.agents import agent_for, kind_named
from ..adapters.children import Child, Running
from ..adapters.profiles import with_skills
from ..core.callers import refuse_lanes
from ..core.context_fill import ContextSettings, Fill, Reading, read_fill
from ..core.errors import Refusal
from ..core.outcomes import Waiting
from ..core.pipeline import ROOT
from ..core.profile import Profile
from ..flows.spawning import live_run
from ..journal import agents, runs
from ..journal.hosts import require_here
from ..journal.records import AgentRecord
from ..journal.wakeups import wake_run
from ..tasks import custody
from ..tasks.call import Call
from ..tasks.lane import Lane
from ..tasks.programs import given_variables, withheld
from ..tasks.services import Services
from ..tasks.turn_process import TOLD
from .access import Calling, Engine
from .agent_access import agent_for_caller, callers_agent, may_direct, projects_for
from .agent_views import AgentView, agent_named

LISTED = 50
_LONGEST_POLL = 20

router = APIRouter()


class TurnLog(BaseModel):
    prompt: str
    lines: list[str]


class Attaching(BaseModel):
    directory: Path
    name: str
    process: tuple[int, float]


class Attachment(BaseModel):
    """Either the command that leads to its pane, or what opens its session."""

    command: list[str] | None = None
    profile: Profile | None = None
    directory: str = ""
    checkout: str = ""
    session: str | None = None
    commands: list[str] = []
    variables: dict[str, str] = {}
    withheld: list[str] = []
    request: int | None = None
    """An approval that waits, and will not cover what is changed now."""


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
            AgentView.of(tx, agent).model_copy(update={"pane": custody.pane_of(services, agent)})
            for agent in sorted(seen, key=lambda agent: agent.started)
        ]


@router.get("/agent")
async def result(
    directory: Path, name: str, caller: Calling, services: Engine, unlike: str = "", run: str = "", message: int = 0
) -> AgentView | None:
    """With `unlike`, waits a while for a state and reason other than that.

    With `run` or `message` it is the result of that prompt, whatever the agent has gone on to.
    """
    id = (await agent_for_caller(services, caller, directory, name)).id
    deadline = time.monotonic() + _LONGEST_POLL
    async for _ in services.journal.changes(1):
        with services.journal.read() as tx:
            view = AgentView.of(tx, tx.agents.get(id), with_result=True)
            if (ended := tx.runs.find(id=run, agent=id, state="completed")) and "message" in ended.outputs:
                result = {"state": "idle", "reason": "", "error": None, "message": ended.outputs["message"]}
                return view.model_copy(update=result)
            if tx.messages.find(id=message, agent=id, state="undelivered"):
                return view.model_copy(update={"message": None, "error": view.error or "it never got the message"})
        if f"{view.state}: {view.reason}" != unlike or time.monotonic() > deadline:
            return view
    return None


@router.get("/agent/logs")
async def logs(directory: Path, name: str, turns: int, caller: Calling, services: Engine) -> list[TurnLog]:
    agent = await agent_for_caller(services, caller, directory, name)
    require_here(agent.host, services.journal.here, agent.name)
    if agent.choice is None:
        terminal = custody.terminal_of(services, agent)
        screen = await asyncio.to_thread(terminal.read, agent.pane) if terminal and agent.pane else ""
        return [TurnLog(prompt="", lines=[screen])]
    children = [Child(folder) for folder in custody.home_of(services, agent).glob("*")]
    told = sorted((child for child in children if child.kept(TOLD) is not None), key=lambda child: child.kept_at(TOLD))
    return [await asyncio.to_thread(_log, agent.choice.profile, child) for child in told[-turns:]]


@router.get("/context")
async def context(
    directory: Path, caller: Calling, services: Engine, name: str = "", own: str = ""
) -> dict[str, Reading | None]:
    """Of the one that is named, else of the caller's own agent, else of all."""
    projects = await projects_for(services, caller, directory)
    with services.journal.read() as tx:
        one = agent_named(tx, projects, name) if name else callers_agent(tx, caller, own)
        if one is None and caller.kind == "lane":
            raise Refusal("the caller is no agent", "laneherd context NAME")
        found = [one] if one else tx.agents.all(project=projects, closed=None)
        return {agent.name: agent.context for agent in found}


@router.post("/context")
async def note_own_context(own: OwnContext, caller: Calling, services: Engine) -> Reading:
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


@router.post("/agent/attach")
async def attach(asked: Attaching, caller: Calling, services: Engine) -> Attachment:
    refuse_lanes(caller, "attach to an agent")
    agent = await agent_for_caller(services, caller, asked.directory, asked.name)
    require_here(agent.host, services.journal.here, agent.name)
    pane, terminal = custody.pane_of(services, agent), custody.terminal_of(services, agent)
    lives = agent.turn is None or agent.step is not None or Child(Path(agent.turn)).state() == Running()
    can_open = agent.choice is not None and kind_named(agent.kind).interactive is not None
    if pane and terminal and (lives or not can_open) and await asyncio.to_thread(terminal.exists, pane):
        return Attachment(command=terminal.attach_command(pane))
    if not can_open:
        raise Refusal(f"{agent.name} has no pane, and no session to open", f"laneherd agent logs {agent.name}")
    if not Path(agent.directory).is_dir():
        raise Refusal(f"the directory of {agent.name} is gone", f"laneherd agent spawn --fork-of {agent.name} …")
    with services.journal.read() as tx:
        run = tx.runs.get(agent.run)
        call = (Lane if run.work else Call)(services, None, run, runs.definition_of(tx, run.id), agent.step or ROOT)
        approval = tx.requests.find(run=run.id, state="open", topic=("publish", "merge"))
    try:
        given, _ = await given_variables(call)
    except Waiting as waiting:
        raise Refusal(waiting.reason, f"laneherd agent attach {agent.name}") from None
    agent = await _take_from_the_pipeline(services, agent, asked.process)
    checkout = services.checkout(agent.project)
    commands = checkout.config().commands
    return Attachment(
        profile=agent.choice and with_skills(agent.choice.profile, checkout.root, checkout.env),
        directory=agent.directory,
        checkout=str(checkout.root),
        session=agent.session,
        commands=list(commands.install_and_checks.values()),
        # So that it is no more than a lane there either.
        variables=call.variables()
        | given
        | {"LANEHERD_TOKEN": services.token_for(run.id), "LANEHERD_AGENT": agent.name},
        withheld=withheld(call),
        request=approval and approval.id,
    )


async def _take_from_the_pipeline(services: Services, agent: AgentRecord, process: tuple[int, float]) -> AgentRecord:
    """Returns once a turn that was under way has been interrupted and recorded."""
    if (await custody.look_at_custody(services, agent.id)).attached:
        raise Refusal(f"a person is attached to {agent.name} already", "leave that session first")
    with services.journal.write() as tx:
        tx.agents.update(agent.id, attached=process)
        agents.tell(tx, agent, "agent.taken_over", "is opened by a person")
        if run := live_run(tx, agent):
            wake_run(tx, run.id)
    deadline = time.monotonic() + 3 * _LONGEST_POLL
    while time.monotonic() < deadline:
        with services.journal.read() as tx:
            agent = tx.agents.get(agent.id)
            turn = tx.children.find(directory=agent.turn)
            recorded = not (agent.step and turn) or tx.memos.find(run=turn.run, key=f"{turn.key}/ended")
            paused = tx.runs.find(id=agent.run, state="paused")
        if turn and paused and not recorded:
            # No step follows the turn at present.
            with services.journal.write() as tx:
                runs.remember(tx, turn.run, f"{turn.key}/interrupted", lambda: True)
            await Child(Path(turn.directory)).stop()
        if recorded or paused:
            if agent.session is None or agent.forks:
                raise Refusal(f"{agent.name} has no session yet", "try again once it has answered")
            return agent
        await asyncio.sleep(0.1)
    raise Refusal(f"the turn of {agent.name} does not end", f"laneherd agent logs {agent.name}")


def _log(profile: Profile, child: Child) -> TurnLog:
    turn = agent_for(profile, child)
    turn.look()
    return TurnLog(prompt=(child.kept(TOLD) or b"").decode(), lines=turn.story())
