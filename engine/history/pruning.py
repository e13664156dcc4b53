"""Prunes once a day, in transactions so small that nothing else waits for them."""

import asyncio
import logging
from collections.abc import Iterator

from ...adapters.system import attachments
from ...adapters.system.history_config import read_history
from ...core.errors import Refusal
from ...journal import hosts
from ...journal.db.conditions import below, other_than
from ...journal.db.database import Journal
from ...journal.db.transaction import Transaction
from ..lanes.checkout_pool import discard_idle_pools
from ..services import Services
from .events import prune_events
from .files import prune_files
from .runs import prune_runs

FIRST_AFTER = 600
"""From the engine's start, which has enough to do."""
EVERY = 86400
JUMP = 30 * 86400
"""A clock that has gone back, or so far on at once, may be wrong, and gets a day to be put right."""
PAUSE = 0.05
"""Between two transactions."""
AT_ONCE = 500
OTHERS_PULLS = 200

_log = logging.getLogger(__name__)


class Pruner:
    def __init__(self, services: Services) -> None:
        self._services = services
        with services.journal.read() as tx:
            self._next = tx.now + FIRST_AFTER
            self._last_seen = next((min(event.time, tx.now) for event in tx.events.newest(1)), tx.now)

    async def look(self) -> None:
        """By the clock, which also goes while the machine sleeps."""
        now = self._services.journal.clock()
        if not 0 <= now - self._last_seen <= JUMP:
            self._next = now + EVERY
        self._last_seen = now
        if now >= self._next:
            self._next = now + EVERY
            await discard_idle_pools(self._services)
            await _drop_old_images(self._services)
            await prune(self._services)


async def _drop_old_images(services: Services) -> None:
    with services.journal.read() as tx:
        in_use = {each for request in tx.requests.all(limit=None, state="open") for each in request.attachments}
    await asyncio.to_thread(attachments.drop_old, services.home, in_use)


async def prune(services: Services, pause: float = PAUSE) -> None:
    """It may be cut short anywhere, and the next one goes on."""
    journal = services.journal
    if (keep := _time_to_keep(services)) is None:
        return
    before = journal.clock() - keep
    async for _ in prune_runs(services, before):
        await asyncio.sleep(pause)
    with journal.read() as tx:
        projects = hosts.scheduled_here(tx)
    for project in projects:
        for _ in prune_events(journal, project, before):
            await asyncio.sleep(pause)
    for _ in _prune_other_rows(journal, projects, before):
        await asyncio.sleep(pause)
    await asyncio.to_thread(prune_files, services, before)


def _time_to_keep(services: Services) -> float | None:
    """None for ever, and while the user's config cannot be read. Of several such configs the most careful counts."""
    with services.journal.read() as tx:
        projects = hosts.projects_here(tx)
    try:
        times = [read_history(services.checkout(project.id).env).seconds for project in projects]
    except Refusal as refusal:
        _log.warning("Nothing is pruned: %s", refusal.cause)
        return None
    return None if None in times else max(filter(None, times), default=None)


def _prune_other_rows(journal: Journal, projects: tuple[str, ...], before: float) -> Iterator[None]:
    with journal.read() as tx:
        found = _other_rows(tx, projects, before)
    for table, keys in found.items():
        for start in range(0, len(keys), AT_ONCE):
            with journal.write() as tx:
                getattr(tx, table).delete(id=tuple(key for (key,) in keys[start : start + AT_ONCE]))
            yield


def _other_rows(tx: Transaction, projects: tuple[str, ...], before: float) -> dict[str, list[tuple[object, ...]]]:
    """By table, the keys of rows that belong to no run, and that never come into use again."""
    old, pulls = below(before), list[tuple[object, ...]]()
    for project in projects:
        # Other people's, which only name the deploys that follow them.
        pulls += sorted(tx.pulls.values("id", project=project, work=None, state=("merged", "closed")))[:-OTHERS_PULLS]
    return {
        "requests": tx.requests.values(
            "id", project=projects, closed=old, kind="notice", state="withdrawn", decided_by=None
        ),
        "probes": tx.probes.values("id", project=projects, since=old, work=None, state=other_than("checking")),
        "agents": tx.agents.values("id", host=tx.here, closed=old, origin="found", run=None),
        "queued": tx.queued.values("id", project=projects, state="removed", run=None),
        "greens": tx.greens.values("id", time=old),
        "pulls": pulls,
    }
