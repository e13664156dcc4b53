"""The API's routes for agents, their context and their wake-ups."""

from typing import Annotated

from fastapi import APIRouter, Body, Depends

from ...core.agents.context_fill import ContextUse
from ...core.documents.fields import Duration
from ...core.errors import Refusal
from ...engine.agents import lookup, takeover, wake_ups
from ...engine.agents.attach import Attachment, attach
from ...engine.agents.metering import unenforced_in
from ...engine.agents.orders import AgentOrder, order_agent, stop_agents
from ...engine.agents.spawn import Spawn, show_branch, spawn_agent
from ...engine.agents.vitals import OwnContext, note_own_context
from ...journal.db.transaction import Transaction
from ...journal.records.agents import AgentRecord
from ..views.agents import AgentView, TurnLog, turn_logs
from ..views.runs import WakeUpView
from .access import Calling, Engine, Fields, Json, Project, ProjectIds, Sent, not_for_lanes

router = APIRouter()


async def _named(fields: Fields, projects: ProjectIds, caller: Calling, services: Engine) -> AgentRecord:
    with services.journal.read() as tx:
        return lookup.agent_for_caller(tx, caller, projects, fields["name"])


Named = Annotated[AgentRecord, Depends(_named)]


class SpawnedAgent(AgentView):
    warnings: list[str]


@router.post("/agents")
async def spawn(asked: Spawn, project: Project, caller: Calling, services: Engine) -> SpawnedAgent:
    agent = await spawn_agent(services, caller, project.id, asked)
    with services.journal.read() as tx:
        view, run = AgentView.of(tx, agent), tx.runs.get(agent.run)
    return SpawnedAgent(**dict(view), warnings=unenforced_in(services, run))


@router.get("/agents")
async def listing(everything: bool, projects: ProjectIds, caller: Calling, services: Engine) -> list[AgentView]:
    with services.journal.read() as tx:
        return [
            AgentView.of(tx, agent).model_copy(update={"pane": takeover.pane_of(services, agent)})
            for agent in lookup.visible_agents(tx, caller, projects, everything)
        ]


@router.post("/agents/stop")
async def stop_all(projects: ProjectIds, caller: Calling, services: Engine) -> list[AgentView]:
    stopped = stop_agents(services, caller, projects)
    with services.journal.read() as tx:
        return [AgentView.of(tx, agent) for agent in stopped]


@router.post("/agent")
async def give(order: AgentOrder, agent: Named, caller: Calling, services: Engine) -> Json:
    message = await order_agent(services, caller, agent, order)
    with services.journal.read() as tx:
        view, delivery = AgentView.of(tx, tx.agents.get(agent.id)), message and tx.messages.get(message).state
    return {**dict(view), "delivery": delivery, "message_id": message}


@router.get("/agent")
async def result(
    agent: Named, caller: Calling, services: Engine, unlike: str = "", run: str = "", message: int = 0
) -> AgentView:
    """With `unlike`, waits a while for a state and reason other than that.

    With `run` or `message` it is the result of that prompt, whatever the agent has gone on to.
    """

    def look(tx: Transaction) -> tuple[AgentView, bool]:
        view = AgentView.of(tx, tx.agents.get(agent.id), with_result=True)
        if (ended := tx.runs.find(id=run, agent=agent.id, state="completed")) and "message" in ended.outputs:
            view.state, view.reason, view.error, view.message = "idle", "", None, ended.outputs["message"]
        elif tx.messages.find(id=message, agent=agent.id, state="undelivered"):
            view.message, view.error = None, view.error or "it never got the message"
        else:
            return view, f"{view.state}: {view.reason}" != unlike
        return view, True

    view, _ = await services.journal.read_when(look, lambda found: found[1])
    await show_branch(services, caller, agent)
    return view


@router.get("/agent/logs")
async def logs(turns: int, agent: Named, services: Engine) -> list[TurnLog]:
    return await turn_logs(services, agent, turns)


@router.post("/agent/attach", dependencies=not_for_lanes("attach to an agent"))
async def attach_to(process: Sent[tuple[int, float]], agent: Named, services: Engine) -> Attachment:
    return await attach(services, agent, process)


@router.get("/context")
async def context(projects: ProjectIds, caller: Calling, services: Engine, name: str = "", own: str = "") -> Json:
    """Of the one that is named, else of the caller's own agent, else of all."""
    with services.journal.read() as tx:
        one = lookup.agent_named(tx, projects, name) if name else lookup.callers_agent(tx, caller, own)
        if one is None and caller.kind == "lane":
            raise Refusal("the caller is no agent", "laneherd context NAME")
        found = [one] if one else tx.agents.all(project=projects, closed=None)
    return {agent.name: agent.context for agent in found}


@router.post("/context", dependencies=not_for_lanes("speak for a coordinator"))
async def own_context(own: OwnContext, projects: ProjectIds, caller: Calling, services: Engine) -> ContextUse:
    return note_own_context(services, projects[0] if projects else None, caller.name or "coordinator", own)


@router.post("/wake-ups")
async def wake(
    step: Sent[str],
    delay: Sent[Duration],
    prompt: Annotated[str, Body(min_length=1, max_length=wake_ups.MAX_PROMPT)],
    caller: Calling,
    services: Engine,
) -> WakeUpView:
    return WakeUpView.of(await wake_ups.arm(services, caller, step, delay, prompt))


@router.post("/wake-ups/{id}/cancel")
async def cancel(id: int, caller: Calling, services: Engine) -> WakeUpView:
    return WakeUpView.of(wake_ups.disarm(services, caller, id))
