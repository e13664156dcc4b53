"""The API's route for spawning an agent."""

from itertools import count
from pathlib import Path

from fastapi import APIRouter
from pydantic import BaseModel, Field

from ...adapters.agents import fit_to_start, kind_named
from ...adapters.git.runner import Git
from ...core.agents.routing import choose
from ...core.errors import Refusal
from ...core.inbox.callers import Caller, refuse_lanes
from ...core.text import plain, slug
from ...engine.agents import spawn as spawning
from ...engine.arrival import Arrival
from ...engine.projects.registry import registered
from ...engine.services import Services
from ...engine.steps.launch import prepare
from ...engine.steps.masks import mask_for
from ...journal import runs
from ...journal.db.transaction import Transaction
from ...journal.hosts import root_here
from ...journal.records.agents import AgentRecord
from ...journal.records.runs import RunRecord
from ..views.agents import AgentView, agent_named
from .access import Calling, Engine
from .agent_access import callers_agent

MAX_PROMPT = 500_000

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


class _Source(BaseModel):
    kind: str
    profile: str
    session: str


@router.post("/agents")
async def spawn(asked: Spawn, caller: Calling, services: Engine) -> AgentView:
    asked = asked.model_copy(update={"prompt": (await mask_for(services, caller)).text(asked.prompt)})
    with services.journal.read() as tx:
        run = tx.runs.get(caller.name) if caller.kind == "lane" else None
        parent = callers_agent(tx, caller, asked.env.get("LANEHERD_AGENT"))
        withheld = [*runs.definition_of(tx, run.id).secrets, *(parent.withheld if parent else ())] if run else []
    # Between its steps, the caller is a command of the run.
    spawner = parent if parent and parent.step else None
    # A lane's environment is its own, and never becomes the project's.
    project = run.project if run else (await registered(services, asked)).id
    checkout = services.checkout(project)
    settings, depth = checkout.config().agents, (parent.depth if parent else 1) + 1 if run else 1
    spawning.refuse_at_the_gates(settings, depth)
    source = _to_fork(services, asked, caller, project, parent)
    like_its_parent = spawner.choice if spawner and spawner.kind != "command" and not asked.labels else None
    profile = asked.profile or (source and source.profile) or (like_its_parent and like_its_parent.name)
    choice = choose(settings, None, profile, asked.model, asked.effort, asked.labels)
    if source and (source.kind != choice.profile.kind or kind_named(source.kind).interactive is None):
        raise Refusal(f"a session of {source.kind} cannot be forked into {choice.profile.kind}", "leave out --fork")
    fit_to_start(choice.name, choice.profile, checkout)
    here = Git(asked.directory, checkout.env)
    directory = await here.text("rev-parse", "--show-toplevel")
    if run:
        _require_own_directory(services, run, spawner, Path(directory))
    inputs = asked.model_dump(include={"model", "effort", "labels", "worktree"})
    inputs |= {"prompt": plain(asked.prompt), "profile": choice.name}
    inputs |= {"ref": await here.resolve("HEAD")} if asked.worktree else {}
    launch = prepare(checkout, spawning.PIPELINE, inputs)
    with services.journal.write() as tx:
        agent = AgentRecord(
            id=f"spawned:{runs.new_id()}", project=project, name=_name(tx, project, asked.name, choice.name),
            origin="spawned", kind=choice.profile.kind, choice=choice, directory=directory, depth=depth,
            session=source and source.session, forks=source is not None, parent=run and run.id,
            spawner=spawner and spawner.id, withheld=tuple(withheld), host=tx.here, started=tx.now,
        )  # fmt: skip
        spawning.start_turn(tx, tx.agents.add(agent), launch, asked.limits(), asked.until)
        return AgentView.of(tx, tx.agents.get(agent.id))


def _require_own_directory(services: Services, run: RunRecord, spawner: AgentRecord | None, directory: Path) -> None:
    """An agent may edit the directory that it is started in."""
    with services.journal.read() as tx:
        work = tx.works.find(id=run.work or 0)
        own = spawner.directory if spawner else (work and work.worktree) or root_here(tx, run.project)
    if directory.resolve() != Path(own).resolve():
        raise Refusal("a lane may spawn agents only in its own worktree", f"call it from {own}")


def _to_fork(services: Services, asked: Spawn, caller: Caller, project: str, own: AgentRecord | None) -> _Source | None:
    if asked.fork_of:
        refuse_lanes(caller, "fork another agent")
        with services.journal.read() as tx:
            own = agent_named(tx, (project,), asked.fork_of)
    elif not asked.fork:
        return None
    elif asked.own_session and caller.kind != "lane":
        kind, session = asked.own_session
        return _Source(kind=kind, profile=kind, session=session)
    if own is None:
        raise Refusal("--fork copies the caller's session, and the caller is no agent", "name one: --fork-of NAME")
    if own.session is None:
        raise Refusal(f"{own.name} has no session to copy", "wait for the end of its first turn, or leave the fork out")
    return _Source(kind=own.kind, profile=own.choice.name if own.choice else own.kind, session=own.session)


def _name(tx: Transaction, project: str, wanted: str | None, profile: str) -> str:
    if wanted is None:
        names = (f"{slug(profile, 30) or 'agent'}-{number}" for number in count(1))
        return next(name for name in names if not tx.agents.find(project=project, name=name))
    if tx.agents.find(project=project, name=wanted, closed=None):
        raise Refusal(f"the name {wanted} is in use", f"choose another, or: laneherd agent message {wanted} …")
    return wanted
