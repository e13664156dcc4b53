"""Polls a goal or a tracker, no more often than its interval allows, unless a webhook has come."""

from collections.abc import Collection
from dataclasses import replace

from ...adapters.backlogs.protocol import Backlog, BacklogSnapshot
from ...core.forge.pulls import Site
from ...core.tickets.ticket import OpenPull, Ticket
from ...journal.records.boards import BoardRecord
from ..services import Services
from ..steps.forge_access import connect

USUAL_AGE = 60


async def read_backlog(services: Services, project: str, site: Site | None, backlog: Backlog) -> BacklogSnapshot:
    now = services.journal.clock()
    await backlog.catch_up()
    # Before the tickets: a claim goes only after its ticket says that it is done.
    claims, listed = await backlog.claims.all(), await backlog.read()
    pulls: list[OpenPull] = []
    # The id of a task may be any word, which pull requests about other things have too.
    if site and backlog.every:
        pulls = await (await connect(services, project, site)).host.open_pulls()
    return BacklogSnapshot(now, backlog.version, listed, dict(listed.tickets), claims, pulls)


async def poll_backlog(
    services: Services, board: BoardRecord, backlog: Backlog, begun: Collection[str]
) -> BacklogSnapshot:
    """`begun` has the keys of the tickets that have work or were launched, which may have left the query."""
    seen, cue = services.backlog_snapshots.get(board.id), services.backlog_cues.get(board.id)
    # A little less, or the schedule would find it just young enough every other time.
    longest = 0.9 * (backlog.every or USUAL_AGE)
    if cue or not seen or seen.version != backlog.version or _age(services, seen) >= longest:
        with services.journal.read() as tx:
            site = tx.watches.get(board.project).site if board.hosted else None
        seen = await read_backlog(services, board.project, site, backlog)
    elif backlog.every is None:
        seen = replace(seen, listed=(listed := await backlog.read()), tickets=dict[str, Ticket | None](listed.tickets))
    for key in begun:
        if key not in seen.tickets:
            seen.tickets[key] = await backlog.ticket(key)
    services.backlog_snapshots[board.id] = seen
    # One that has come during the read stays, for the next.
    if cue and services.backlog_cues[board.id] is cue:
        del services.backlog_cues[board.id]
    return seen


def is_recent(services: Services, seen: BacklogSnapshot, since: float) -> bool:
    """Enough to end a board on. One that was begun after `since` is, however long it took."""
    return seen.time >= since or _age(services, seen) < 10


def _age(services: Services, seen: BacklogSnapshot) -> float:
    return abs(services.journal.clock() - seen.time)
