"""Hearing of Run, Resume, Retry and Cancel in Prefect's UI, so that the worker need seldom ask the server."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from math import inf

from prefect.events.clients import get_events_subscriber
from prefect.events.filters import EventFilter, EventNameFilter

FIRST_PAUSE = 0.25

_log = logging.getLogger(__name__)


class Cue:
    """An event comes before its commit, and may be lost. So it is followed by looks at longer and longer pauses."""

    def __init__(self) -> None:
        self.due: float | None = None
        """A time by which the next look comes anyway."""
        self._pause = inf
        self._given = asyncio.Event()

    def give(self) -> None:
        self._given.set()

    async def looks(self, longest: float) -> AsyncIterator[None]:
        while True:
            yield
            pause = min(self._pause, longest)
            with suppress(TimeoutError):
                async with asyncio.timeout(pause if self.due is None else min(pause, self.due - time.time())):
                    await self._given.wait()
            self._pause = FIRST_PAUSE if self._given.is_set() else pause * 2
            self._given.clear()


async def listen(to_take: Cue, to_cancel: Cue) -> None:
    """Until the connection ends. A new one begins with the last minute's events."""
    cues = {f"prefect.flow-run.{state}": to_take for state in ("Scheduled", "Resuming", "AwaitingRetry")}
    cues |= {f"prefect.flow-run.{state}": to_cancel for state in ("Cancelling", "Cancelled")}
    cues |= {f"prefect.deployment.{verb}": to_take for verb in ("created", "updated")}
    try:
        async with get_events_subscriber(EventFilter(event=EventNameFilter(name=list(cues)))) as events:
            async for event in events:
                cues[event.event].give()
    except Exception as error:
        _log.warning("Prefect's server sends no events: %r", error)
