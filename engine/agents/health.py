"""Detects agents and dev servers that die, or that a person takes over, between steps."""

import asyncio
import shutil
from pathlib import Path

from ...adapters.agents import agent_for
from ...adapters.agents.protocol import Agent, Working
from ...adapters.process.children import Child, Exited, Lost, Running
from ...adapters.terminals.seating import Keyboard
from ...core.text import quoted
from ...journal.db.conditions import IS_SET, below, either, json_at, other_than, under
from ...journal.due import wake_run
from ...journal.events import about_run, emit
from ...journal.records.agents import AgentRecord
from ...journal.records.runs import LIVE
from ..services import Services
from . import dialogs, metering, spawn, takeover

KEEP_LOGS = 7 * 86400
_MAY_CHANGE = either(
    {"step": IS_SET},
    {"origin": "spawned"},
    {"taken_over": True},
    {"attached": IS_SET},
    {"choice": json_at(("profile", "terminal"), other_than("headless"))},
)
"""All but the headless agents between their turns, of which there may be hundreds."""


class HealthMonitor:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._panes: dict[str, tuple[Agent, Keyboard]] = {}
        """By turn. Each goes on reading where it left off."""

    async def look(self) -> None:
        services = self._services
        with services.journal.read() as tx:
            found = tx.agents.all(_MAY_CHANGE, closed=None, origin=("pipeline", "spawned"), host=tx.here)
        turns = {agent.turn for agent in found}
        self._panes = {turn: pane for turn, pane in self._panes.items() if turn in turns}
        faults: list[Exception] = []
        for agent in found:
            try:
                await self._look_at(agent)
            except Exception as fault:
                faults.append(fault)
        self._look_at_dev_servers()
        await metering.charge_abandoned_turns(services)
        await takeover.tidy_agents(services)
        if faults:
            raise ExceptionGroup("some agents could not be looked at", faults)

    async def _look_at(self, agent: AgentRecord) -> None:
        pane = self._pane_of(agent)
        if pane or agent.held:
            agent = await takeover.check_takeover(self._services, agent.id, pane and pane[1])
        if agent.step and agent.turn:
            await self._look_at_dialogs(agent, Child(Path(agent.turn)), pane and pane[0])
        if agent.origin == "spawned":
            spawn.continue_or_close(self._services, agent)

    async def drop_old_logs(self) -> None:
        with self._services.journal.read() as tx:
            old = tx.agents.all(closed=below(tx.now - KEEP_LOGS), turn=IS_SET, host=tx.here)
        for agent in (agent for agent in old if not agent.untidy):
            await asyncio.to_thread(shutil.rmtree, takeover.home_of(self._services, agent), ignore_errors=True)
            with self._services.journal.write() as tx:
                tx.agents.update(agent.id, turn=None)

    def _pane_of(self, agent: AgentRecord) -> tuple[Agent, Keyboard] | None:
        if not (agent.turn and agent.choice) or agent.terminal == "headless":
            return None
        if agent.turn not in self._panes:
            child = Child(Path(agent.turn))
            self._panes[agent.turn] = agent_for(agent.choice.profile, child), Keyboard(child)
        return self._panes[agent.turn]

    async def _look_at_dialogs(self, agent: AgentRecord, child: Child, in_pane: Agent | None) -> None:
        """Its step sleeps until a decision, and would miss one that is made in the pane, or the agent's death."""
        with self._services.journal.read() as tx:
            asked = tx.requests.all(key=under(f"{agent.run}/{agent.step}"), state="open", topic=dialogs.TOPICS)
        if not asked:
            return
        unchanged = child.state() == Running()
        if unchanged and in_pane:
            state = await asyncio.to_thread(in_pane.look)
            ids = tuple(f"/{dialog.id}" for dialog in state.dialogs) if isinstance(state, Working) else ()
            unchanged = len(ids) == len(asked) and all(request.key.endswith(ids) for request in asked)
        if not unchanged:
            with self._services.journal.write() as tx:
                wake_run(tx, str(agent.run))

    def _look_at_dev_servers(self) -> None:
        with self._services.journal.read() as tx:
            serving = tx.lanes.all(dev=IS_SET, host=tx.here)
        for lane in serving:
            server = Child(Path(str(lane.dev)))
            if not isinstance(state := server.state(), Exited | Lost) and server.directory.exists():
                continue
            with self._services.journal.write() as tx:
                started = tx.children.find(directory=lane.dev)
                run = started and tx.runs.find(id=started.run, state=LIVE)
                if tx.lanes.get(lane.id).dev != lane.dev or (run and not isinstance(state, Exited | Lost)):
                    continue
                tx.lanes.update(lane.id, dev=None)
                if run and isinstance(state, Exited) and not server.dismissed:
                    text = f"the dev server exited with code {state.code}. Its output, quoted:\n"
                    emit(tx, about_run(tx, run), "dev.exited", text + quoted(server.stdout(), 1000))
