"""Starting one ticket."""

from pydantic import BaseModel, Field

from ...core.errors import Refusal
from ...core.inbox.callers import Caller
from ...core.scheduling.work import TicketLaunch
from ...core.text import one_line
from ...core.tickets.ticket import Ticket
from ...journal import runs, works
from ...journal.db.transaction import Transaction
from ..tickets.rows import (
    add_row,
    built_here,
    claimed_by_others,
    match_tickets,
    obstacle_to,
    reopen_tickets,
    ticket_rows,
)
from . import start_board
from .rows import free_ports
from .ticket_proposals import TicketReading


class LaunchOptions(BaseModel):
    profile: str | None = None
    when_unblocked: bool = False
    over_cap: str | None = Field(default=None, max_length=500)


class Launched(BaseModel):
    id: str
    work: str
    lane: str
    board: str
    waits: str | None
    """For what, with --when-unblocked."""


def launch_ticket(
    tx: Transaction, prospect: start_board.StartPlan, ticket: Ticket, how: LaunchOptions, caller: Caller
) -> Launched:
    """It needs no ready label. A refusal undoes the transaction, and so starts no board."""
    opening, key = prospect.opening, ticket.key
    assert isinstance(opening, TicketReading)
    prospect.config.agents.profile(how.profile)
    if how.over_cap is not None and not how.over_cap.strip():
        raise Refusal("--over-cap needs a reason", "say it in a few words")
    if tx.boards.find(project=prospect.project.id, path=prospect.path, state="stopped"):
        raise Refusal(f"the board {prospect.name} is stopped", f"laneherd start {prospect.name}")
    board, seen = start_board.start(tx, prospect, ticket=key), opening.seen
    ticket = seen.tickets[key] = seen.tickets.get(key) or ticket
    reopen_tickets(tx, board, seen, only=key)
    rows = ticket_rows(tx, board.id)
    if (work := rows.get(key)) and work.state in ("started", "merged"):
        raise Refusal(f"{key} is {work.state} already", "laneherd status")
    if reason := obstacle_to(tx, work, ticket, key in claimed_by_others(tx, board.id, seen), seen):
        raise Refusal(f"{key} cannot start: {reason}", "put that right, and launch it again")
    built = built_here(tx, rows, seen)
    unmet = [blocker.key for blocker in ticket.unmet if blocker.key not in built]
    is_full = not how.over_cap and len(runs.at_work(tx, board.project)) >= prospect.config.lanes.max
    waits = one_line(", ".join(unmet)) if unmet else "a free lane (lanes.max)" if is_full else None
    if waits and not how.when_unblocked:
        raise Refusal(f"{key} has to wait for {waits}", "add --when-unblocked" + ', or --over-cap "why"' * (not unmet))
    work = work or add_row(tx, board, opening.backlog, ticket, next(free_ports(tx)))
    works.launch(tx, work, TicketLaunch(profile=how.profile, over_cap=how.over_cap), str(caller))
    match_tickets(tx, board, opening.backlog, seen)
    row = work.definition
    return Launched(id=key, work=row.title, lane=row.lane, board=board.name, waits=waits)
