"""Hearing of Run, Resume, Retry and Cancel in Prefect's UI, so that the worker need seldom ask the server."""

import asyncio
import logging
from contextlib import suppress

from prefect.events.clients import get_events_subscriber
from prefect.events.filters import EventFilter, EventNameFilter

FIRST_PAUSE = 0.25

_log = logging.getLogger(__name__)


class Cue:
    """An event comes before its commit, and may be lost. So it is followed by looks at longer and longer pauses."""

    def __init__(self, longest: float) -> None:
        self._longest = self._pause = longest
        self._given = asyncio.Event()

    def give(self) -> None:
        self._given.set()

    async def wait(self, at_most: float | None = None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(self._pause if at_most is None else min(at_most, self._pause)):
                await self._given.wait()
        self._pause = FIRST_PAUSE if self._given.is_set() else min(self._pause * 2, self._longest)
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
