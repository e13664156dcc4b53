"""Reads a goal or a tracker board for `start`."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Self

from ...adapters.backlogs.goal import GoalBacklog
from ...adapters.backlogs.protocol import Backlog, BacklogSnapshot
from ...adapters.http.api import Unreachable
from ...core.errors import Refusal
from ...core.forge.pulls import Site
from ...core.scheduling.work import Work
from ...core.text import one_line
from ...core.tickets.task_files import SETTINGS
from ...core.tickets.ticket import Ticket
from ...journal import events
from ...journal.db.transaction import Transaction
from ...journal.records.boards import BoardRecord
from ...journal.records.tickets import BacklogRecord
from ..services import Services
from ..tickets.backlogs import goal_at, tracked_by
from ..tickets.poll import first_sighting
from ..tickets.rows import (
    begun_here,
    claimed_by_others,
    followed,
    match_tickets,
    obstacle_to,
    reopen_tickets,
    ticket_rows,
)
from .briefs import conventions, ticket_facts
from .lookup import Chosen
from .proposals import PlannedRow


async def opened(services: Services, project: str, chosen: Chosen, site: Site | None, base: str) -> Backlog:
    if chosen.planning and chosen.goal is not None:
        return await goal_at(services, project, site, base, chosen.planning, chosen.goal)
    return await tracked_by(services, project, site, chosen.path)


@dataclass(frozen=True)
class TicketReading:
    services: Services
    chosen: Chosen
    backlog: Backlog
    seen: BacklogSnapshot
    skipped: dict[str, str]
    """By key, why a ticket that is not done would not be taken."""
    launching: bool
    incoming = ()

    @classmethod
    async def read(
        cls, services: Services, project: str, chosen: Chosen, site: Site | None, base: str,
        known: BoardRecord | None, launching: bool,
    ) -> Self:  # fmt: skip
        checkout = services.checkout(project)
        conventions(checkout, checkout.config())
        with services.journal.read() as tx:
            keys, is_closing = (followed(tx, known.id), tx.backlogs.get(known.id).closing) if known else ([], None)
        try:
            backlog = await opened(services, project, chosen, site, base)
            seen = await first_sighting(services, project, site, backlog)
            seen.tickets |= {key: await backlog.ticket(key) for key in keys if key not in seen.tickets}
        except Unreachable as outage:
            raise Refusal(outage.cause, "check the network and the token, then try again") from None
        if isinstance(backlog, GoalBacklog) and not is_closing:
            _require_approval(backlog, known)
        with services.journal.read() as tx:
            return cls(services, chosen, backlog, seen, _skipped(tx, known, seen), launching)

    @property
    def rows(self) -> list[PlannedRow]:
        return [
            PlannedRow(
                lane=(work := self._work(ticket)).lane,
                work=work.title,
                after=[blocker.key for blocker in ticket.unmet],
                done=ticket.state == "done",
                ticket=ticket.key,
                skipped=self.skipped.get(ticket.key),
            )
            for ticket in filter(None, self.seen.tickets.values())
            if not ticket.has_children and (self.chosen.goal or not ticket.is_closed)
        ]

    @property
    def to_do(self) -> list[Work]:
        tickets = filter(None, self.seen.tickets.values())
        return [self._work(ticket) for ticket in tickets if not (ticket.is_closed or ticket.key in self.skipped)]

    @property
    def own_files(self) -> Collection[str]:
        if not isinstance(backlog := self.backlog, GoalBacklog) or backlog.inside is None:
            return ()
        layout = backlog.planning.layout
        return [backlog.inside + name for name in (f"{layout.tasks}/", f"{layout.goals}/", SETTINGS)]

    @property
    def writes(self) -> list[str]:
        remote = self.backlog.claims.remote
        return self.backlog.writes + [f"a claim for each, under refs/laneherd/claims/, to {remote}"] * bool(remote)

    @property
    def remarks(self) -> Collection[str]:
        return self.seen.stock.remarks

    def facts(self, board: str, base: str) -> Iterable[dict[str, Any]]:
        return (ticket_facts(work, board, base) for work in self.to_do)

    def take_up(self, tx: Transaction, board: BoardRecord, anew: bool) -> None:
        chosen, board = self.chosen, tx.boards.update(board.id, kind=self.chosen.kind, files=self.seen.stock.files)
        root = chosen.planning and str(chosen.planning.root)
        record = tx.backlogs.find(id=board.id) or tx.backlogs.add(
            BacklogRecord(id=board.id, root=root, goal=chosen.goal, seq=events.latest(tx))
        )
        tx.backlogs.update(board.id, launched_only=self.launching and (anew or record.launched_only))
        tx.backlogs.update(board.id, closing=record.closing if self.seen.stock.closed else None)
        for claim in tx.claims.all(board=board.id, held=True):
            tx.claims.update(claim.id, retry_at=None)
        if not self.launching:
            reopen_tickets(tx, board, self.seen)
        match_tickets(tx, board, self.backlog, self.seen)
        self.services.sightings[board.id] = self.seen

    def _work(self, ticket: Ticket) -> Work:
        return self.backlog.work(ticket, self.backlog.lane(ticket.key))


def _require_approval(backlog: GoalBacklog, known: BoardRecord | None) -> None:
    goal, root = backlog.goal(), "" if backlog.inside is not None else f" --root {backlog.planning.root}"
    approve = f"laneherd goal {goal.name} approved{root}"
    # Runs of laneherd keep out of each other's way by their claims, and other coordinators have none.
    if goal.state == "running" and not (known or (goal.thread or "").startswith("laneherd/")):
        cause = f"the goal {goal.name} is being run by {one_line(goal.thread or 'someone else', 60)}"
        raise Refusal(cause, f"if that is over: {approve}")
    if goal.state not in ("approved", "running"):
        raise Refusal(f"the goal {goal.name} is not approved: its state is {goal.state}", approve)


def _skipped(tx: Transaction, board: BoardRecord | None, seen: BacklogSnapshot) -> dict[str, str]:
    rows, begun = (ticket_rows(tx, board.id), begun_here(tx, board.id)) if board else ({}, set[int]())
    others, found = claimed_by_others(tx, board and board.id, seen), dict[str, str]()
    for ticket in (ticket for ticket in seen.tickets.values() if ticket and ticket.state != "done"):
        work = rows.get(ticket.key)
        is_ours = work and (work.id in begun or work.launch)
        reason = obstacle_to(tx, work, ticket, ticket.key in others, seen)
        reason = reason or (work and work.state == "started" and "its lane is under way, and goes on")
        if reason := reason or (None if ticket.offered or is_ours else "it lacks the ready label"):
            found[ticket.key] = reason
    return found
