"""Records what an agent shows while it works: its session, its context, its model, and whether it lives."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import BaseModel, Field

from ...adapters.agents.protocol import Vitals
from ...core.agents.context_fill import ContextSettings, ContextUse, Fill, read_fill
from ...core.agents.routing import is_same_model
from ...core.inbox.digest import span
from ...core.scheduling.night import SILENCES_UNTIL_HUNG
from ...core.text import one_line
from ...journal import agents, nights
from ...journal.db.transaction import Transaction
from ...journal.records.agents import AgentRecord
from ...journal.records.runs import LIVE
from ...journal.runs import remember
from ..services import Services
from ..steps.call import LOOK_AGAIN, Call
from .dialogs import own_keys


@dataclass
class TurnMonitor:
    call: Call
    agent: str
    name: str
    _last: Vitals = field(default_factory=Vitals)
    _alive: float | None = None
    _silence: float = 0
    """The seconds of it that have been reported."""
    _next_look: float = 0
    """For a lane's reports."""

    def take(self, vitals: Vitals) -> None:
        call = self.call
        if replace(vitals, pulse=0, failures=()) != replace(self._last, pulse=0, failures=()):
            settings = call.config.agents.context
            with call.write() as tx:
                agent = tx.agents.get(self.agent)
                if vitals.heard and vitals.session not in (None, agent.session):
                    # A step that is cancelled or skipped records no ending.
                    tx.agents.update(agent.id, session=vitals.session, forks=False)
                if vitals.heard:
                    agents.mark_delivered(tx, agent)
                if vitals.fill:
                    agents.note_context(tx, agent, read_fill(vitals.fill, settings, settings.window))
                if vitals.model:
                    self._check_model(tx, agent, one_line(vitals.model, 100))
        if self._alive is None or vitals.pulse != self._last.pulse:
            self._alive, self._silence = call.now, 0
        self._last = vitals
        if (silence := call.awake_since(self._alive)) >= call.config.agents.silent_after:
            self._alive, self._silence = call.now, self._silence + silence
            self._report_silence(self._silence)
        if call.run.work and call.now >= self._next_look and not self._silence:
            self._note_quiet()

    def _note_quiet(self) -> None:
        """Once for each stretch without a report. It begins anew with each turn, and with each decision."""
        call, patience = self.call, self.call.config.lanes.report_within
        with call.write() as tx:
            began = remember(tx, call.run.id, f"{call.key}#{self.name}/began", lambda: tx.now)
            reports = tx.events.all(board=call.run.board, run=call.run.id, kind="lane.progress")
            asked = [request.closed or tx.now for request in tx.requests.all(key=own_keys(call))]
            since = max([began, *asked, *(event.time for event in reports)])
            quiet = call.awake_since(since)
            self._next_look = tx.now + max(patience - quiet, 1)
            if quiet >= patience and not (agent := tx.agents.get(self.agent)).held:
                text = f"is alive, and has reported nothing for {span(quiet)}"
                text += f"; see laneherd agent logs {agent.name}"
                key, self._next_look = f"{call.key}#{self.name}/quiet/{since}", tx.now + LOOK_AGAIN
                remember(tx, call.run.id, key, lambda: agents.tell(tx, agent, "lane.quiet", text, wakes=True))

    def _check_model(self, tx: Transaction, agent: AgentRecord, answered: str) -> None:
        tx.agents.update(agent.id, answered_by=answered)
        asked = agent.choice and agent.choice.profile.model
        if asked and answered != agent.answered_by and not is_same_model(asked, answered):
            agents.tell(tx, agent, "agent.wrong_model", f"was started with {asked}, and {answered} answers", wakes=True)

    def _report_silence(self, seconds: float) -> None:
        call = self.call
        with call.write() as tx:
            agent = tx.agents.get(self.agent)
            children = tuple(child.id for child in tx.agents.all(parent=call.run.id))
            asks = tx.requests.find(key=own_keys(call), state="open")
            if asks or agent.held or tx.runs.find(agent=children, state=LIVE):
                self._silence = min(seconds, call.config.agents.silent_after)
                return
            text = f"has shown no sign of life for {seconds // 60:.0f} minutes; see laneherd agent logs {agent.name}"
            key = f"{call.key}#{self.name}/silent/{self._last.pulse}"
            remember(tx, call.run.id, key, lambda: agents.tell(tx, agent, "agent.silent", text, wakes=True))
            if seconds >= SILENCES_UNTIL_HUNG * call.config.agents.silent_after and nights.night_of(tx, call.run):
                nights.set_aside(tx, call.run, f"its agent {text}", even_its_finally=True)


class OwnContext(BaseModel):
    """A coordinator says how full its own context is."""

    directory: Path
    kind: str
    session: str
    tokens: int = Field(ge=0)
    window: int | None = Field(gt=0)


def note_own_context(services: Services, project: str | None, name: str, own: OwnContext) -> ContextUse:
    """Outside a project it is judged, and not recorded."""
    settings = services.checkout(project).config().agents.context if project else ContextSettings()
    reading = read_fill(Fill(own.tokens, own.window), settings.coordinator, settings.window)
    if project:
        id = f"coordinator:{project}/{name}"
        with services.journal.write() as tx:
            agent = tx.agents.find(id=id, session=own.session) or tx.agents.put(
                AgentRecord(
                    id=id, project=project, name=name, origin="coordinator", kind=own.kind, session=own.session,
                    directory=str(own.directory), host=tx.here, started=tx.now,
                )
            )  # fmt: skip
            agents.note_context(tx, agent, reading)
    return reading
