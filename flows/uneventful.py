"""Telling a poll that found nothing from one that did, so that Prefect need not keep it."""

from typing import Any

from prefect.client.schemas.objects import State
from prefect.states import Completed

from ..journal import events
from ..journal.db.conditions import above
from ..journal.db.database import Journal

UNEVENTFUL = "Uneventful"
"""The name of its flow run's last state."""
STOCK_POLL = "stock-source"
"""The flow that polls on a stock worker, in whichever pool."""


class Poll:
    """What it finds becomes an event. One that came from elsewhere in the meantime only keeps it longer."""

    def __init__(self, journal: Journal, project: str) -> None:
        self._journal = journal
        self._project = project
        with journal.read() as tx:
            self._before = events.latest(tx)

    def ending(self, message: str | None = None) -> State[Any]:
        with self._journal.read() as tx:
            news = tx.events.find(seq=above(self._before), project=self._project)
        return Completed(message=message) if news else Completed(name=UNEVENTFUL, message=message)
