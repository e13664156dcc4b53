"""Claiming a ticket that the scheduler has chosen, so that this board alone builds it."""

from dataclasses import replace

from ...adapters.backlogs.protocol import Backlog, BacklogSnapshot
from ...core.tickets.ticket import Ticket
from ...journal.hosts import machine_name
from ...journal.leases import Lease
from ...journal.records.boards import BoardRecord, WorkRecord
from ...journal.records.tickets import ClaimRecord
from ...journal.tickets import TAKEN_AWAY, give_up
from ..services import Services


async def take_claim(
    services: Services, backlog: Backlog, work: WorkRecord, seen: BacklogSnapshot, lease: Lease
) -> bool:
    """False if another run has it, which `seen` then shows."""
    key = str(work.definition.ticket)
    with services.journal.read() as tx:
        own = tx.claims.find(id=work.id, held=True)
    commit = own.commit if own else await backlog.claims.new(key, machine_name(services.journal.here))
    with services.journal.write(lease) as tx:
        if own:
            tx.claims.update(work.id, was_started=False)
        else:
            tx.claims.put(ClaimRecord(id=work.id, board=work.board, commit=commit))
    seen.claims[key] = await backlog.claims.take(key, commit)
    if seen.claims[key] != commit:
        with services.journal.write(lease) as tx:
            tx.claims.update(work.id, held=False)
    return seen.claims[key] == commit


async def read_again(backlog: Backlog, seen: BacklogSnapshot, key: str) -> Ticket | None:
    """Into `seen`, keeping what only the whole list shows."""
    known, ticket = seen.tickets[key], await backlog.ticket(key)
    if known and ticket:
        inherited = [each for each in known.unmet if each.key not in {own.key for own in ticket.blockers}]
        ticket = replace(ticket, blockers=(*ticket.blockers, *inherited), unlocks=known.unlocks)
    seen.tickets[key] = ticket
    return ticket


async def notice_lost_claims(
    services: Services, board: BoardRecord, backlog: Backlog, seen: BacklogSnapshot, lease: Lease
) -> None:
    """So that an agent does not work on while another machine builds the same."""
    with services.journal.read() as tx:
        begun = [(own, tx.works.get(own.id)) for own in tx.claims.all(board=board.id, held=True, begun=True)]
    for own, work in begun:
        key = str(work.definition.ticket)
        if own.ending or work.state == "merged" or own.commit == seen.claims.get(key):
            continue
        # The reading may be older than the claim.
        if await backlog.claims.of(key) == own.commit:
            seen.claims[key] = own.commit
            continue
        with services.journal.write(lease) as tx:
            give_up(tx, tx.works.get(work.id), "cancelled", TAKEN_AWAY)
