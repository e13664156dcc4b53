"""Spawned agents. Each turn that one is given from outside is a run of the pipeline `agent`."""

from collections.abc import Mapping
from typing import Any

from ...core.config.model import Agents
from ...core.errors import Refusal
from ...core.scheduling.budget import Budget
from ...journal import agents, orders
from ...journal.db import schema
from ...journal.db.transaction import Transaction
from ...journal.records.agents import AgentRecord
from ...journal.records.runs import LIVE, RunRecord
from ..services import Services
from ..steps.launch import PipelineLaunch, prepare

PIPELINE = "agent"
_STOPPED = "stopped by "
MAX_SPAWNED = 200
IDLE_FOR = 3600
"""After this long without a run, a spawned agent is closed."""


def refuse_at_the_gates(settings: Agents, depth: int) -> None:
    """The third gate, the cap, only queues."""
    if settings.kill_switch:
        raise Refusal("agents.kill_switch is on, so no agent is spawned", "the owner can turn it off in the config")
    if depth > settings.max_depth:
        raise Refusal(
            f"this would be a spawn at depth {depth}, and agents.max_depth is {settings.max_depth}",
            "do the work in this session",
        )


def start_turn(
    tx: Transaction,
    agent: AgentRecord,
    launch: PipelineLaunch,
    budget: Budget | None = None,
    until: float | None = None,
) -> RunRecord:
    if len(tx.runs.all(schema.runs.c.agent.is_not(None), project=agent.project, state=LIVE)) >= MAX_SPAWNED:
        raise Refusal(f"{MAX_SPAWNED} spawned agents are at work or queued, which is the limit", "laneherd agent list")
    run = launch.start(tx, agent.project, budget, until, agent=agent.id, host=agent.host)
    tx.agents.update(agent.id, run=run.id, closed=None, untidy=False, interrupted=False, reason="")
    return tx.runs.update(run.id, name=f"{agent.name}: agent")


def next_launch(services: Services, agent: AgentRecord, prompt: str = "") -> PipelineLaunch:
    """With the settings of its first run, which are looked up anew."""
    with services.journal.read() as tx:
        inputs: Mapping[str, Any] = tx.runs.get(agent.run).inputs
    return prepare(services.checkout(agent.project), PIPELINE, {**inputs, "prompt": prompt})


def live_run(tx: Transaction, agent: AgentRecord) -> RunRecord | None:
    """Also that of its lane's next work, in which it has had no turn yet."""
    work = tx.works.find(lane=agent.lane, state="started") if agent.lane and not agent.closed else None
    return tx.runs.find(id=agent.run, state=LIVE) or (work and tx.runs.find(id=work.run, state=LIVE))


def stop(tx: Transaction, agent: AgentRecord, by: str) -> None:
    """A spawned agent is ended. Any other's run is paused, since its work would be lost with it."""
    run = live_run(tx, agent)
    if agent.origin == "spawned":
        if run and not run.archived:
            orders.cancel(tx, run, _STOPPED + by, now=True)
        agents.close(tx, agent, _STOPPED + by)
    elif run and not (run.cancels or run.archived):
        orders.pause(tx, run, now=True)


def was_stopped_from_outside(agent: AgentRecord) -> bool:
    """By the owner or a coordinator, and not by a lane. The journal has that only as the reason that `stop` gives."""
    return bool(agent.closed) and agent.reason.startswith((f"{_STOPPED}owner", f"{_STOPPED}coordinator"))


def tend(services: Services, agent: AgentRecord) -> None:
    """Give an idle one the messages that came during its run, or close it after a while."""
    with services.journal.read() as tx:
        run, has_mail = tx.runs.get(agent.run), agents.waiting_messages(tx, agent.id)
        parent = tx.runs.find(id=agent.parent, state=("failed", "cancelled")) if agent.parent else None
    if parent and run.ended is None and run.started <= (parent.ended or 0) and not agent.held:
        with services.journal.write() as tx:
            stop(tx, tx.agents.get(agent.id), f"the end of {parent.name}")
    if run.ended is None or run.untidy or agent.held:
        return
    try:
        launch = next_launch(services, agent) if has_mail else None
    except Refusal as refusal:
        with services.journal.write() as tx:
            agents.give_up_messages(tx, agent, refusal.cause)
        return
    if launch or services.journal.clock() >= run.ended + IDLE_FOR:
        with services.journal.write() as tx:
            if (agent := tx.agents.get(agent.id)).run != run.id or agent.closed:
                return
            if launch:
                start_turn(tx, agent, launch)
            elif not agents.waiting_messages(tx, agent.id):
                agents.close(tx, agent, "it was idle for an hour")
