"""What a caller can tell an agent: to take a message, to break off its turn, to go on, or to stop."""

from typing import Literal

from pydantic import BaseModel, Field

from ...core.errors import Refusal
from ...core.inbox.callers import Caller, refuse_lanes
from ...core.text import plain
from ...journal import agents, orders
from ...journal.db.transaction import Transaction
from ...journal.due import wake_run
from ...journal.records.agents import AgentRecord, MessageRecord
from ...journal.records.runs import RunRecord
from ..services import Services
from ..steps.launch import PipelineLaunch
from ..steps.masks import mask_for
from . import spawn, takeover
from .lookup import may_direct
from .turns import GO_ON

MAX_MESSAGES = 100
_PATIENCE = 20


class AgentOrder(BaseModel):
    verb: Literal["message", "interrupt", "resume", "stop"]
    text: str = Field(default="", max_length=spawn.MAX_PROMPT)
    interrupt: bool = False


async def order_agent(services: Services, caller: Caller, agent: AgentRecord, order: AgentOrder) -> int | None:
    """Returns the id of the message, if it has one. If that begins a turn, it waits for the agent to take it."""
    journal, text = services.journal, (await mask_for(services, caller)).text(order.text)
    if agent.origin in ("found", "coordinator"):
        raise Refusal(f"laneherd did not start {agent.name}", f"laneherd agent attach {agent.name}")
    starts_anew = agent.origin == "spawned" and order.verb in ("message", "resume")
    if starts_anew:
        # An order right after `stop` is for its next run.
        await journal.read_when(lambda tx: _has_stopped(tx.runs.get(agent.run)), seconds=_PATIENCE)
    agent = await takeover.check_takeover(services, agent.id)
    if agent.held:
        refuse_lanes(caller, "direct an agent that a person has")
    if spawn.was_stopped_from_outside(agent):
        refuse_lanes(caller, f"direct an agent that was {agent.reason}")
    if starts_anew and not agent.held:
        spawn.require_spawning_allowed(services.checkout(agent.project).config().agents, agent.depth)
    launch = spawn.next_launch(services, agent, "" if text else _again(services, agent)) if starts_anew else None
    async with takeover.lock_of(services, agent):
        with journal.write() as tx:
            message = _post(tx, tx.agents.get(agent.id), text, caller).id if text else None
            _carry_out(tx, tx.agents.get(agent.id), order, launch, caller)
    if message and not agent.held and (order.interrupt or agent.interrupted or (launch and not agent.step)):
        await journal.read_when(lambda tx: tx.messages.get(message).state != "queued", seconds=_PATIENCE)
    return message


def stop_agents(services: Services, caller: Caller, projects: tuple[str, ...]) -> list[AgentRecord]:
    """All that the caller may direct."""
    with services.journal.write() as tx:
        found = [
            agent
            for agent in tx.agents.all(project=projects, closed=None, origin=("pipeline", "spawned"))
            if may_direct(tx, caller, agent) and (agent.origin == "spawned" or spawn.live_run(tx, agent))
            if not (agent.held and caller.kind == "lane")
        ]
        for agent in found:
            _stop(tx, agent, caller)
        return [tx.agents.get(agent.id) for agent in found]


def _has_stopped(run: RunRecord) -> bool:
    return not (run.untidy or (run.cancels and run.ended is None))


def _carry_out(
    tx: Transaction, agent: AgentRecord, order: AgentOrder, launch: PipelineLaunch | None, caller: Caller
) -> None:
    if order.verb == "stop":
        _stop(tx, agent, caller)
    elif order.verb == "interrupt" or (order.interrupt and agent.step):
        if agent.step is None:
            raise Refusal(f"{agent.name} is in no turn", "laneherd agent list")
        tx.agents.update(agent.id, interrupted=True)
    elif launch and not spawn.live_run(tx, agent) and not agent.held:
        if not order.text and tx.runs.get(agent.run).state == "completed":
            raise Refusal(f"{agent.name} has finished its work", f'laneherd agent message {agent.name} "…"')
        if not (order.text or launch.inputs["prompt"]):
            raise Refusal(f"{agent.name} has no session to go on in", f'laneherd agent message {agent.name} "…"')
        spawn.start_turn(tx, tx.agents.update(agent.id, parent=caller.name) if caller.kind == "lane" else agent, launch)
    elif order.verb == "resume":
        _resume(tx, agent, caller)
    if run := spawn.live_run(tx, tx.agents.get(agent.id)):
        wake_run(tx, run.id)


def _again(services: Services, agent: AgentRecord) -> str:
    """Without a session, there is nothing to go on from but the prompt."""
    if agent.session and not agent.forks:
        return GO_ON
    with services.journal.read() as tx:
        prompt, messages = (
            tx.runs.get(agent.run).inputs["prompt"],
            tx.messages.all(agent=agent.id, turn=agent.turn or ""),
        )
    return "\n\n".join(filter(None, [prompt, *(message.text for message in messages)]))


def _stop(tx: Transaction, agent: AgentRecord, caller: Caller) -> None:
    if agent.origin != "spawned" and not spawn.live_run(tx, agent):
        raise Refusal(f"{agent.name} has no work", "laneherd status")
    # A session that is open in a person's terminal stays theirs until they leave it.
    spawn.stop(tx, agent if agent.attached else takeover.hand_back(tx, agent), caller)


def _post(tx: Transaction, agent: AgentRecord, text: str, caller: Caller) -> MessageRecord:
    if agent.origin != "spawned" and agent.step is None:
        run = spawn.live_run(tx, agent)
        if request := run and tx.requests.find(run=run.id, state="open", topic=("publish", "merge")):
            raise Refusal(
                f"the work of {agent.name} waits for request {request.id}, so it would get no further turn",
                f'send it back with your message: laneherd reject {request.id} --reason "…"',
            )
        if agent.closed:
            raise Refusal(f"{agent.name} is gone: {agent.reason}", f"laneherd agent spawn --fork-of {agent.name} …")
    if agent.closed and agent.attached:
        raise Refusal(f"{agent.name} is stopped, and a person is attached to it", "try again once they have left it")
    if len(agents.waiting_messages(tx, agent.id)) >= MAX_MESSAGES:
        raise Refusal(f"{MAX_MESSAGES} messages wait for {agent.name}, which is the limit", "laneherd agent list")
    sender = f"agent of run {caller.name}" if caller.kind == "lane" else str(caller)
    return tx.messages.add(MessageRecord(agent=agent.id, text=plain(text), sender=sender))


def _resume(tx: Transaction, agent: AgentRecord, caller: Caller) -> None:
    run = spawn.live_run(tx, agent)
    if agent.attached:
        raise Refusal(f"a person is attached to {agent.name}", "it goes on when they leave its session")
    if agent.taken_over:
        takeover.hand_back(tx, agent)
    elif run and run.state in ("paused", "parked"):
        refuse_lanes(caller, f"resume an agent that is {run.state}")
        orders.resume(tx, run)
    elif not agent.interrupted:
        raise Refusal(f"nothing holds {agent.name} back" if run else f"{agent.name} has no work", "laneherd status")
    tx.agents.update(agent.id, interrupted=False)
