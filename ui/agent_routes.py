"""The API's routes for spawning agents, and for giving them orders."""

import asyncio
import time
from itertools import count
from pathlib import Path
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from ..adapters.agents import fit_to_start, kind_named
from ..adapters.git import Git
from ..core.callers import Caller, refuse_lanes
from ..core.errors import Refusal
from ..core.routing import choose
from ..core.text import plain, slug
from ..flows import spawning
from ..flows.launching import prepare
from ..journal import agents, control
from ..journal.records import AgentRecord, MessageRecord
from ..journal.runs import new_id
from ..journal.transaction import Transaction
from ..journal.wakeups import wake_run
from ..tasks import custody
from ..tasks.services import Services
from ..tasks.turns import GO_ON
from .access import Calling, Engine
from .agent_access import agent_for_caller, callers_agent, may_direct, projects_for
from .agent_views import AgentView, agent_named
from .projects import Arrival, registered

MAX_PROMPT = 500_000
MAX_MESSAGES = 100
_ACKNOWLEDGEMENT = 20

router = APIRouter()


class Spawn(Arrival):
    prompt: str = Field(min_length=1, max_length=MAX_PROMPT)
    name: str | None = Field(default=None, pattern=r"^[a-z0-9][a-z0-9_-]{0,39}$")
    profile: str | None = None
    model: str | None = None
    effort: str | None = None
    labels: list[str] = []
    worktree: bool = False
    fork: bool = False
    fork_of: str | None = None
    own_session: tuple[str, str] | None = None
    """The kind and the session of a caller who is an agent that laneherd did not start."""


class Order(BaseModel):
    directory: Path
    name: str
    verb: Literal["message", "interrupt", "resume", "stop"]
    text: str = Field(default="", max_length=MAX_PROMPT)
    interrupt: bool = False


class Ordered(AgentView):
    delivery: Literal["queued", "delivered", "undelivered"] | None = None


class Everyone(BaseModel):
    directory: Path


@router.post("/agents")
async def spawn(asked: Spawn, caller: Calling, services: Engine) -> AgentView:
    with services.journal.read() as tx:
        run = tx.runs.get(caller.name) if caller.kind == "lane" else None
        parent = callers_agent(tx, caller, asked.env.get("LANEHERD_AGENT"))
    # A lane's environment is its own, and never becomes the project's.
    project = run.project if run else (await registered(services, asked)).id
    checkout = services.checkout(project)
    settings, depth = checkout.config().agents, (parent.depth if parent else 1) + 1 if run else 1
    spawning.refuse_at_the_gates(settings, depth)
    source = _to_fork(services, asked, caller, project, parent)
    profile = asked.profile or (source and source.profile)
    choice = choose(settings, None, profile, asked.model, asked.effort, asked.labels)
    if source and (source.kind != choice.profile.kind or kind_named(source.kind).interactive is None):
        raise Refusal(f"a session of {source.kind} cannot be forked into {choice.profile.kind}", "leave out --fork")
    fit_to_start(choice.name, choice.profile, checkout)
    here = Git(asked.directory, checkout.env)
    inputs = asked.model_dump(include={"model", "effort", "labels", "worktree"})
    inputs |= {"prompt": plain(asked.prompt), "profile": choice.name}
    inputs |= {"ref": await here.resolve("HEAD")} if asked.worktree else {}
    launch = prepare(checkout, spawning.PIPELINE, inputs)
    directory = await here.text("rev-parse", "--show-toplevel")
    with services.journal.write() as tx:
        agent = AgentRecord(
            id=f"spawned:{new_id()}", project=project, name=_name(tx, project, asked.name, choice.name),
            origin="spawned", kind=choice.profile.kind, choice=choice, directory=directory, depth=depth,
            session=source and source.session, forks=source is not None, parent=run and run.id, started=tx.now,
        )  # fmt: skip
        spawning.start_turn(tx, tx.agents.add(agent), launch, asked.limits(), asked.until)
        return AgentView.of(tx, tx.agents.get(agent.id))


@router.post("/agent")
async def give(order: Order, caller: Calling, services: Engine) -> Ordered:
    agent = await agent_for_caller(services, caller, order.directory, order.name)
    if agent.origin in ("found", "coordinator"):
        raise Refusal(f"laneherd did not start {agent.name}", f"laneherd agent attach {agent.name}")
    agent = await custody.look_at_custody(services, agent.id)
    if agent.origin == "spawned" and order.verb in ("message", "resume") and not agent.held:
        spawning.refuse_at_the_gates(services.checkout(agent.project).config().agents, agent.depth)
    starts_anew = agent.origin == "spawned" and order.verb in ("message", "resume")
    launch = (
        spawning.next_launch(services, agent, "" if order.text else _again(services, agent)) if starts_anew else None
    )
    with services.journal.write() as tx:
        agent = tx.agents.get(agent.id)
        message = _post(tx, agent, order.text, caller) if order.text else None
        if order.verb == "stop":
            spawning.stop(tx, custody.hand_back(tx, agent), str(caller))
        elif order.verb == "interrupt" or (order.interrupt and agent.step):
            _interrupt(tx, agent)
        elif launch and not spawning.live_run(tx, agent) and not agent.held:
            spawning.start_turn(tx, agent, launch)
        elif order.verb == "resume":
            _resume(tx, agent, caller)
        if run := spawning.live_run(tx, tx.agents.get(agent.id)):
            wake_run(tx, run.id)
    at_once = not agent.held and (order.interrupt or agent.interrupted or (launch and not agent.step))
    delivery = message and await _delivery(services, message, _ACKNOWLEDGEMENT if at_once else 0)
    with services.journal.read() as tx:
        return Ordered(**dict(AgentView.of(tx, tx.agents.get(agent.id))), delivery=delivery)


@router.post("/agents/stop")
async def stop_all(asked: Everyone, caller: Calling, services: Engine) -> list[AgentView]:
    projects = await projects_for(services, caller, asked.directory)
    with services.journal.write() as tx:
        found = [
            agent
            for agent in tx.agents.all(project=projects, closed=None, origin=("pipeline", "spawned"))
            if may_direct(tx, caller, agent) and (agent.origin == "spawned" or spawning.live_run(tx, agent))
        ]
        for agent in found:
            spawning.stop(tx, custody.hand_back(tx, agent), str(caller))
        return [AgentView.of(tx, tx.agents.get(agent.id)) for agent in found]


class _Source(BaseModel):
    kind: str
    profile: str
    session: str


def _to_fork(services: Services, asked: Spawn, caller: Caller, project: str, own: AgentRecord | None) -> _Source | None:
    if asked.fork_of:
        refuse_lanes(caller, "fork another agent")
        with services.journal.read() as tx:
            own = agent_named(tx, (project,), asked.fork_of)
    elif not asked.fork:
        return None
    elif asked.own_session:
        kind, session = asked.own_session
        return _Source(kind=kind, profile=own.choice.name if own and own.choice else kind, session=session)
    if own is None:
        raise Refusal("--fork copies the caller's session, and the caller is no agent", "name one: --fork-of NAME")
    if own.session is None:
        raise Refusal(f"{own.name} has no session to copy", "wait for the end of its first turn, or leave the fork out")
    return _Source(kind=own.kind, profile=own.choice.name if own.choice else own.kind, session=own.session)


def _name(tx: Transaction, project: str, wanted: str | None, profile: str) -> str:
    if wanted is None:
        names = (f"{slug(profile, 30) or 'agent'}-{number}" for number in count(1))
        return next(name for name in names if not tx.agents.find(project=project, name=name))
    for namesake in tx.agents.all(project=project, name=wanted, closed=None):
        if namesake.origin != "spawned" or namesake.held or spawning.live_run(tx, namesake):
            raise Refusal(f"the name {wanted} is in use", f"choose another, or: laneherd agent message {wanted} …")
        agents.close(tx, namesake, "another has taken its name")
    return wanted


def _again(services: Services, agent: AgentRecord) -> str:
    """Without a session, there is nothing to go on from but the prompt."""
    with services.journal.read() as tx:
        return GO_ON if agent.session and not agent.forks else tx.runs.all(agent=agent.id)[0].inputs["prompt"]


def _post(tx: Transaction, agent: AgentRecord, text: str, caller: Caller) -> MessageRecord:
    if agent.origin != "spawned" and agent.step is None:
        run = spawning.live_run(tx, agent)
        if request := run and tx.requests.find(run=run.id, state="open", topic=("publish", "merge")):
            raise Refusal(
                f"the work of {agent.name} waits for request {request.id}, so it would get no further turn",
                f'send it back with your message: laneherd reject {request.id} --reason "…"',
            )
        if agent.closed:
            raise Refusal(f"{agent.name} is gone: {agent.reason}", f"laneherd agent spawn --fork-of {agent.name} …")
    if len(agents.waiting_messages(tx, agent.id)) >= MAX_MESSAGES:
        raise Refusal(f"{MAX_MESSAGES} messages wait for {agent.name}, which is the limit", "laneherd agent list")
    sender = f"agent of run {caller.name}" if caller.kind == "lane" else str(caller)
    return tx.messages.add(MessageRecord(agent=agent.id, text=plain(text), sender=sender))


def _interrupt(tx: Transaction, agent: AgentRecord) -> None:
    if agent.step is None:
        raise Refusal(f"{agent.name} is in no turn", "laneherd agent list")
    tx.agents.update(agent.id, interrupted=True)


def _resume(tx: Transaction, agent: AgentRecord, caller: Caller) -> None:
    run = spawning.live_run(tx, agent)
    if agent.attached:
        raise Refusal(f"a person is attached to {agent.name}", "it goes on when they leave its session")
    if agent.taken_over:
        refuse_lanes(caller, "take an agent from a person")
        custody.hand_back(tx, agent)
    elif run and run.state in ("paused", "parked"):
        control.resume(tx, run)
    elif not agent.interrupted:
        raise Refusal(f"nothing holds {agent.name} back" if run else f"{agent.name} has no work", "laneherd status")
    tx.agents.update(agent.id, interrupted=False)


async def _delivery(
    services: Services, message: MessageRecord, seconds: float
) -> Literal["queued", "delivered", "undelivered"]:
    deadline = time.monotonic() + seconds
    while True:
        with services.journal.read() as tx:
            state = tx.messages.get(message.id).state
        if state != "queued" or time.monotonic() >= deadline:
            return state
        await asyncio.sleep(0.1)
