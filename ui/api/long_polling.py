"""Holding an answer back until there is something to say."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from ...journal.db.database import Journal
from ...journal.db.transaction import Transaction

LONGEST_POLL = 20


async def wait_until(journal: Journal, holds: Callable[[Transaction], object], seconds: float = LONGEST_POLL) -> None:
    """Returns after so many seconds too, and the route then answers with what there is."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            async for _ in journal.changes(1):
                with journal.read() as tx:
                    if holds(tx):
                        return
