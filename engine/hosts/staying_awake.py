"""Keeps the machine from sleeping while work is under way."""

import logging
import os
from dataclasses import dataclass, field

from ...adapters.system.keep_awake import KeepAwake
from ...journal import hosts
from ...journal.db.conditions import IS_SET
from ..services import Services


@dataclass
class StayingAwake:
    services: Services
    _inhibitor: KeepAwake = field(default_factory=KeepAwake)

    async def look(self) -> None:
        """A night counts, and a run that waits for a time. One that waits only for a person does not."""
        with self.services.journal.read() as tx:
            own = hosts.scheduled_here(tx)
            timed = tx.runs.find(wake_at=IS_SET, state=("waiting", "parked"), host=tx.here)
            outside_runs = tx.merges.find(state="queued", project=own) or tx.long_jobs.find(
                state="running", host=tx.here
            )
            # The scheduling host is needed by the lanes of every other.
            running = tx.runs.find(state="running", host=tx.here) or tx.runs.find(state="running", project=own)
            busy = running or timed or outside_runs or tx.boards.find(night=IS_SET, state="running", project=own)
        env = self.services.checkout(busy.project).env if busy else os.environ
        if reason := self._inhibitor.set(busy is not None, env):
            logging.getLogger(__name__).warning("The machine cannot be kept awake: %s", reason)
