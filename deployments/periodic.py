"""The one way in which the engine does something again and again. `serving.py` lists what it does."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from inspect import isawaitable
from typing import NoReturn

import httpx

from ..journal.db.errors import JournalUnavailable

AFTER_A_FAULT = 1
"""The pause of work that has a wake-up, which would otherwise fail as often as it is woken."""

WakeUp = Callable[[float], AsyncIterator[None]]
"""Yields at once, then whenever there may be something to do, and at least once in so many seconds."""

_log = logging.getLogger(__name__)


async def every(seconds: float, work: Callable[[], object], or_on: WakeUp | None = None) -> NoReturn:
    """Calls `work`, and awaits it if it is async. Calls never overlap, and an error is logged and ends only its own."""
    while True:
        try:
            async for _ in (or_on or _ticks)(seconds):
                if isawaitable(result := work()):
                    await result
        except httpx.HTTPError as error:
            _log.warning("Prefect's server does not answer: %r", error)
        except JournalUnavailable as error:
            _log.warning("The journal cannot be used: %s", error)
        except Exception:
            _log.exception("a loop of the engine raised, and goes on")
        await asyncio.sleep(AFTER_A_FAULT if or_on else seconds)


async def _ticks(seconds: float) -> AsyncIterator[None]:
    while True:
        yield
        await asyncio.sleep(seconds)
