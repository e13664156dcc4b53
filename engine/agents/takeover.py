"""Hands an agent between its pipeline and a person, and cleans up after a closed one."""

import asyncio
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path

from ...adapters.agents import agent_for
from ...adapters.agents.protocol import Working
from ...adapters.git.trial_commit import return_to_branch
from ...adapters.process.children import Child, is_alive
from ...adapters.terminals import terminal_named
from ...adapters.terminals.protocol import Terminal
from ...adapters.terminals.seating import Keyboard, Seat
from ...core.errors import Refusal
from ...core.hashes import short_hash
from ...core.pipelines.outcomes import Waiting
from ...core.reasons import Reason
from ...journal import agents
from ...journal.db.transaction import Transaction
from ...journal.due import wake_run
from ...journal.records.agents import AgentRecord
from ..lanes.agent_worktrees import tidy_worktrees
from ..services import Services
from ..steps.call import LOOK_AGAIN, Call
from ..steps.lane import Lane


def home_of(services: Services, agent: AgentRecord) -> Path:
    return services.home.directory("agents") / short_hash(agent.id)


def lock_of(services: Services, agent: AgentRecord) -> AbstractAsyncContextManager[object]:
    """Keeps a closed agent from being opened again while what it has left is removed."""
    return services.checkout_lock(f"agent-{short_hash(agent.id)}")


def seat_of(services: Services, agent: AgentRecord) -> Seat:
    return Seat(home_of(services, agent) / "seat")


def pane_of(services: Services, agent: AgentRecord) -> str | None:
    return agent.pane or seat_of(services, agent).pane


def terminal_of(services: Services, agent: AgentRecord) -> Terminal | None:
    if agent.terminal == "headless":
        return None
    return terminal_named(agent.terminal, services.home, services.checkout(agent.project).env)


async def check_takeover(services: Services, id: str, keyboard: Keyboard | None = None) -> AgentRecord:
    """Notice a person who has begun to type, has been quiet for long enough, or has left `attach`."""
    with services.journal.read() as tx:
        agent = tx.agents.get(id)
    if agent.host != services.journal.here:
        return agent
    typed = 0.0
    if agent.turn and agent.terminal != "headless":
        typed = (keyboard or Keyboard(Child(Path(agent.turn)))).last_used() or 0
    if typed > agent.typed:
        with services.journal.write() as tx:
            agent = take_over(tx, tx.agents.get(id), typed)
    gone = agent.attached is not None and not is_alive(*agent.attached)
    if gone or (agent.taken_over and await _is_quiet(services, agent)):
        with services.journal.write() as tx:
            agent = hand_back(tx, tx.agents.get(id))
    return agent


def take_over(tx: Transaction, agent: AgentRecord, when: float) -> AgentRecord:
    if not agent.held:
        agents.tell(tx, agent, "agent.taken_over", "is taken over by a person in its pane")
    return tx.agents.update(agent.id, typed=when, taken_over=True)


def hand_back(tx: Transaction, agent: AgentRecord) -> AgentRecord:
    if agent.held:
        agents.tell(tx, agent, "agent.handed_back", "is handed back, and its work goes on")
        # Also the lane's next work, in which it has had no turn yet.
        waiting = [work.run for work in tx.works.all(lane=agent.lane, state="started")] if agent.lane else []
        for run in filter(None, {agent.run, *waiting}):
            wake_run(tx, run)
    return tx.agents.update(agent.id, taken_over=False, attached=None)


async def leave_alone(call: Call, id: str) -> None:
    """Wait while a person has the agent."""
    if (agent := await check_takeover(call.services, id)).held:
        reason = Reason.of("agent_held", agent=agent.name, attached=agent.attached is not None)
        raise Waiting(reason, held=True, until=call.now + 5 * LOOK_AGAIN)


async def leave_lane_alone(lane: Lane) -> None:
    """Wait while anyone else may be changing its files. Then its worktree is fit to work with."""
    with lane.read() as tx:
        work = tx.works.get(lane.run.work)
        found = tx.agents.all(lane=work.lane or 0)
        guests = tx.agents.all(origin="spawned", closed=None, directory=work.worktree or "", host=tx.here)
        busy = next((guest for guest in guests if agents.is_at_work(tx, guest)), None)
    for agent in (*found, *guests):
        await leave_alone(lane, agent.id)
    if busy:
        raise Waiting(f"waits for {busy.name}, which works in its worktree", held=True, until=lane.now + LOOK_AGAIN)
    if work.worktree and (worktree := lane.worktree_at(Path(work.worktree))).exists:
        await worktree.take_back()
        await return_to_branch(worktree.git)


async def tidy_agents(services: Services, **which: object) -> None:
    """Of those that are closed. One that a person has is left for later."""
    with services.journal.read() as tx:
        found = tx.agents.all(limit=None, untidy=True, host=tx.here, **which)
    for agent in found:
        async with lock_of(services, agent):
            if (agent := await check_takeover(services, agent.id)).untidy and not agent.held:
                await _tidy(services, agent)


async def _tidy(services: Services, agent: AgentRecord) -> None:
    if agent.turn:
        await Child(Path(agent.turn)).stop()
    if terminal := terminal_of(services, agent):
        # A terminal that cannot be reached has no panes.
        with suppress(Refusal):
            await asyncio.to_thread(seat_of(services, agent).leave, terminal)
    with services.journal.read() as tx:
        run = tx.runs.find(id=agent.run) if agent.origin == "spawned" else None
    if run and run.ended is None:
        return
    if run:
        await tidy_worktrees(services, run)
    with services.journal.write() as tx:
        tx.agents.update(agent.id, untidy=False)


async def _is_quiet(services: Services, agent: AgentRecord) -> bool:
    try:
        quiet_after = services.checkout(agent.project).config().agents.quiet_after
    except Refusal:
        return False
    if services.journal.clock() < agent.typed + quiet_after or not (agent.choice and agent.turn):
        return False
    # A step follows the turn from here by itself. Without one, the next would cut it short.
    turn = agent_for(agent.choice.profile, Child(Path(agent.turn)))
    return agent.step is not None or not isinstance(await asyncio.to_thread(turn.look), Working)
