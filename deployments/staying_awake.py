"""Keeps the machine from sleeping while work is under way."""

import logging
import os
from dataclasses import dataclass, field

from ..adapters.keep_awake import KeepAwake
from ..tasks.services import Services


@dataclass
class StayingAwake:
    services: Services
    _inhibitor: KeepAwake = field(default_factory=KeepAwake)

    async def look(self) -> None:
        """A run that waits for a time counts. One that waits only for a person does not."""
        with self.services.journal.read() as tx:
            runs = tx.runs.all(state=("running", "waiting", "parked"))
            outside_runs = tx.merges.find(state="queued") or tx.long_jobs.find(state="running")
        busy = next((run for run in runs if run.state == "running" or run.wake_at), outside_runs)
        env = self.services.checkout(busy.project).env if busy else os.environ
        if reason := self._inhibitor.set(busy is not None, env):
            logging.getLogger(__name__).warning("The machine cannot be kept awake: %s", reason)
