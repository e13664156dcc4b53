"""Records what one process of a turn shows about its provider: answers, usage windows and troubles."""

from dataclasses import dataclass, field

from pydantic import BaseModel

from ...adapters.agents.protocol import Broke, Finished, Halted, Limited, Vanished, Vitals
from ...core.agents.context_fill import Fill
from ...core.agents.provider import UsageWindow
from ...core.agents.routing import Choice
from ...core.agents.stand_ins import account_of
from ...journal import limits
from ...journal.db.transaction import Transaction
from ..steps.call import Call

MAX_REPORT = 1000
_A_LOGIN_FAILS_WITHIN = 60


class ProcessStart(BaseModel):
    choice: Choice
    time: float
    is_fresh: bool = False
    """It has no session to go on in."""


@dataclass
class ProviderWatch:
    call: Call
    start: ProcessStart
    _windows: tuple[UsageWindow, ...] = ()
    _fills: list[Fill] = field(default_factory=list[Fill])
    _has_looked: bool = False

    def take(self, vitals: Vitals, is_running: bool) -> None:
        """Work that is parked on the profile need not wait for the end of a long turn that shows it to be back."""
        call, choice = self.call, self.start.choice
        if vitals.windows and vitals.windows != self._windows:
            self._windows = vitals.windows
            with call.write() as tx:
                limits.note_windows(tx, call.run, account_of(choice.profile), vitals.windows)
        # In a session that goes on, the first reading may be that of its earlier turn.
        needed = 1 if self.start.is_fresh else 2
        if vitals.fill and vitals.fill.tokens and vitals.fill not in self._fills and len(self._fills) < needed:
            self._fills.append(vitals.fill)
            if len(self._fills) == needed:
                with call.write() as tx:
                    limits.note_answer(tx, call.run, choice.name, self.start.time)
        if is_running and not self._has_looked and call.now > self.start.time + _A_LOGIN_FAILS_WITHIN:
            self._has_looked = True
            with call.write() as tx:
                setback = limits.setback_of(tx, call.run, choice.name)
                # A program that has no context to show is known to work only by its staying alive.
                if setback and setback.cause != "outage" and not choice.profile.is_a_model:
                    limits.note_answer(tx, call.run, choice.name, self.start.time)

    def end(self, tx: Transaction, state: Finished | Broke | Limited | Vanished | Halted, report: str) -> None:
        """`report` is the masked reason of one that broke."""
        run, name, began = self.call.run, self.start.choice.name, self.start.time
        if isinstance(state, Finished):
            limits.note_answer(tx, run, name, began)
        elif isinstance(state, Limited):
            limits.note_trouble(tx, run, name, "limit", "", state.reset, began)
        elif isinstance(state, Broke) and state.trouble is not None and state.trouble != "too_long":
            limits.note_trouble(tx, run, name, state.trouble, report[-MAX_REPORT:], None, began)
