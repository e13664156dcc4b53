"""What agents are told, say and do, as a page shows it while it happens."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import Refusal
from ...engine.services import Services
from ...journal.records.agents import AgentRecord, MessageRecord
from ...journal.records.inbox import RequestRecord
from ..views.agents import AgentView, TurnLog, turn_logs

MAX_AGENTS, MAX_TURNS, MAX_ENTRIES, MAX_MESSAGES = 6, 6, 200, 20
_TOOL_CALL = re.compile(r" *→ ([^\s:]+)(?:: (.*))?", re.DOTALL)


@dataclass(frozen=True)
class Entry:
    number: int
    text: str
    tool: str | None = None


@dataclass(frozen=True)
class ShownTurn:
    log: TurnLog
    entries: list[Entry]


@dataclass(frozen=True)
class Conversation:
    record: AgentRecord
    agent: AgentView
    turns: list[ShownTurn]
    has_earlier: bool
    problem: str | None
    """Why its turns cannot be read."""
    messages: list[MessageRecord]
    awaited: RequestRecord | None
    """The approval for which its work waits, so that it gets no further turn."""

    @property
    def takes_messages(self) -> bool:
        is_there = self.record.origin == "spawned" or (self.record.origin == "pipeline" and not self.record.closed)
        return is_there and not self.awaited


async def conversations(services: Services, agents: Sequence[AgentRecord]) -> list[Conversation]:
    """Those that are still there come first, and a lane's own before its reviewers."""
    latest = sorted(agents, key=lambda agent: (agent.closed is not None, agent.lane is None, -agent.started))
    return [await _conversation(services, agent) for agent in latest[:MAX_AGENTS]]


async def _conversation(services: Services, agent: AgentRecord) -> Conversation:
    with services.journal.read() as tx:
        view, messages = AgentView.of(tx, agent), tx.messages.all(agent=agent.id)[-MAX_MESSAGES:]
        asked = tx.requests.find(run=agent.run or "", state="open", topic=("publish", "merge"))
    logs, problem = list[TurnLog](), None
    try:
        logs = await turn_logs(services, agent, MAX_TURNS + 1)
    except Refusal as refusal:
        problem = refusal.cause
    except FileNotFoundError:
        problem = "its turns are being removed"
    turns = [ShownTurn(log, _entries(log, agent.directory)) for log in logs[-MAX_TURNS:]]
    awaited = asked if agent.origin == "pipeline" and agent.step is None else None
    return Conversation(agent, view, turns, len(logs) > MAX_TURNS, problem, messages, awaited)


def _entries(log: TurnLog, directory: str) -> list[Entry]:
    inside = re.compile("|".join(re.escape(f"{each}/") for each in (Path(directory).resolve(), directory)))
    return [
        Entry(number, inside.sub("", call[2] or ""), call[1])
        if log.kind != "command" and (call := _TOOL_CALL.fullmatch(line))
        else Entry(number, line)
        for number, line in [*enumerate(log.lines)][-MAX_ENTRIES:]
    ]
