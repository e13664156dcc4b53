"""One look at a goal or a tracker board: write back, read, claim and start."""

from collections import defaultdict
from dataclasses import dataclass

from ...adapters.backlogs.goal import GoalBacklog
from ...adapters.backlogs.protocol import Backlog, BacklogSnapshot
from ...adapters.http.api import Unreachable
from ...core.config.model import Config
from ...core.errors import Refusal
from ...core.scheduling.schedule import Wait
from ...core.scheduling.work import Work
from ...core.text import one_line
from ...journal import events
from ...journal.db.transaction import Transaction
from ...journal.events import about_board
from ...journal.leases import Lease
from ...journal.notices import clear_notices, raise_notice
from ...journal.probes import expect_smoke_tests
from ...journal.records.boards import BoardRecord, WorkRecord
from ..services import Services
from ..steps.forge_access import PATIENCE
from ..tickets.backlogs import backlog_of
from ..tickets.claims import claim, notice_lost_claims
from ..tickets.poll import is_recent, poll_backlog
from ..tickets.rows import followed, holds, match_tickets
from ..tickets.write_backs import owed, served, share, will_edit, write_back
from . import goals
from .briefs import ticket_facts
from .rows import rows_of
from .start_work import Launcher, conclude, is_over, rules_for, start_lane, try_house_rules
from .upkeep import catch_up, requeue_held

AFTER_A_FAULT = 60


async def herd_tickets(services: Services, board: BoardRecord, lease: Lease) -> list[str]:
    """A board that is not running still writes back."""
    journal, stem = services.journal, f"ticket/{board.id}/unreachable"
    with journal.write(lease) as tx:
        # Should this look be cut short, another comes by itself.
        tx.backlogs.update(board.id, seq=events.latest(tx), retry_at=(failed_at := tx.now + AFTER_A_FAULT))
    try:
        started = await _Look(
            services, board, await backlog_of(services, board), lease, failed_at - AFTER_A_FAULT
        ).take()
    except Refusal as fault:
        with journal.write(lease) as tx:
            has_debts = (
                board.state == "running"
                or owed(tx, board.id)
                or served(tx, board.id)
                or tx.backlogs.get(board.id).unshared
            )
            until = fault.until if isinstance(fault, Unreachable) else None
            tx.backlogs.update(board.id, retry_at=max(until or 0, tx.now + AFTER_A_FAULT) if has_debts else None)
            if isinstance(fault, Unreachable):
                since = tx.backlogs.update(board.id, unreachable=tx.backlogs.get(board.id).unreachable or tx.now)
                tx.boards.update(board.id, problem=fault.cause)
                if tx.now >= (since.unreachable or 0) + PATIENCE:
                    raise_notice(tx, about_board(board), stem, "ticket.unreachable", f"{board.name}: {fault.cause}")
                return []
        raise
    with journal.write(lease) as tx:
        own = tx.backlogs.get(board.id).retry_at
        times = [claim.retry_at for claim in tx.claims.all(board=board.id, held=True)] + [own] * (own != failed_at)
        soonest = min((time for time in times if time and time > failed_at - AFTER_A_FAULT), default=None)
        tx.backlogs.update(board.id, retry_at=soonest, unreachable=None)
        tx.boards.update(board.id, problem=None)
        clear_notices(tx, stem)
    return started


@dataclass
class _Look:
    services: Services
    board: BoardRecord
    backlog: Backlog
    lease: Lease
    began: float

    async def take(self) -> list[str]:
        services, board, backlog = self.services, self.board, self.backlog
        if board.state != "running":
            await self._write_back()
            return []
        checkout = services.checkout(board.project)
        config = checkout.config()
        if await catch_up(services, checkout, board) is None:
            return []
        if isinstance(backlog, GoalBacklog):
            goals.mark_running(services, board, backlog, self.lease)
        await self._write_back()
        with services.journal.write(self.lease) as tx:
            keys = followed(tx, board.id)
            requeue_held(tx, board)
        seen = await poll_backlog(services, board, backlog, keys)
        await notice_lost_claims(services, board, backlog, seen, self.lease)
        with services.journal.write(self.lease) as tx:
            chosen, expects_more = self._choose(tx, config, seen)
        if chosen:
            return await self._start(config, seen, chosen)
        await self._end_if_over(seen, expects_more or seen.stock.keeps_running)
        return []

    async def _write_back(self) -> None:
        await write_back(self.services, self.board, self.backlog, self.lease)
        await share(self.services, self.board, self.backlog, self.lease)

    def _choose(self, tx: Transaction, config: Config, seen: BacklogSnapshot) -> tuple[list[WorkRecord], bool]:
        board = tx.boards.update(self.board.id, files=seen.stock.files)
        if board.state != "running":
            return [], True
        for work in tx.works.all(board=board.id, state="merged", digest=None):
            expect_smoke_tests(tx, tx.works.update(work.id, digest=""), config.watch.deploy)
        match_tickets(tx, board, self.backlog, seen)
        left = goals.runs_left(tx, board, seen.stock)
        closed = goals.SPENT if left == 0 else seen.stock.closed
        if tx.backlogs.get(board.id).closing:
            return [], False
        merged = {built for work in rows_of(tx, board.id) if work.state == "merged" for built in work.definition.builds}
        launcher = Launcher(tx, board, config, merged, self._unfit(tx, config) | holds(tx, board, seen, closed))
        return launcher.choose(left), launcher.expects_more

    def _unfit(self, tx: Transaction, config: Config) -> dict[str, Wait]:
        """The work whose own pipeline cannot run, which holds up no other."""
        checkout, by_name = self.services.checkout(self.board.project), defaultdict[str, list[Work]](list)
        for work in tx.works.all(board=self.board.id, state="waiting"):
            by_name[config.lanes.pipeline_for(work.definition)].append(work.definition)
        by_name.pop(config.lanes.pipeline, None)
        found: dict[str, Wait] = {}
        for works in by_name.values():
            try:
                rules_for(checkout, config, works[:1])
            except Refusal as refusal:
                found |= {work.key: Wait(one_line(refusal.cause), "board") for work in works}
        return found

    async def _start(self, config: Config, seen: BacklogSnapshot, chosen: list[WorkRecord]) -> list[str]:
        services, board, checkout = self.services, self.board, self.services.checkout(self.board.project)
        try_house_rules(config, [ticket_facts(w.definition, board.name, board.base) for w in chosen], board.hosted)
        rules = rules_for(checkout, config, [work.definition for work in chosen])
        # A brief has the notes of its blockers, and one of them may have been merged since this look began.
        await write_back(services, board, self.backlog, self.lease)
        briefs = {work.id: await claim(services, board, self.backlog, work, seen, self.lease) for work in chosen}
        started: list[str] = []
        with services.journal.write(self.lease) as tx:
            # To write back, to fill a lane that a lost claim has left free, and to drop a claim that is not used.
            tx.boards.update(board.id, due=True)
            for work in self._choose(tx, config, seen)[0]:
                if (brief := briefs.get(work.id)) and config.lanes.pipeline_for(work.definition) in rules.pipelines:
                    tx.claims.update(work.id, begun=True)
                    started.append(
                        start_lane(tx, work, rules, brief, ticket_facts(work.definition, board.name, board.base))
                    )
        return started

    async def _end_if_over(self, seen: BacklogSnapshot, expects_more: bool) -> None:
        services, board, backlog = self.services, self.board, self.backlog
        with services.journal.write(self.lease) as tx:
            if not is_over(tx, board, expects_more) or owed(tx, board.id):
                return
            if not is_recent(services, seen, self.began):
                del services.sightings[board.id]
                tx.boards.update(board.id, due=True)
                return
            closing = tx.backlogs.get(board.id).closing
            if isinstance(backlog, GoalBacklog):
                closing = closing or goals.closing(tx, board, seen.stock)
                tx.backlogs.update(board.id, closing=closing)
                will_edit(tx, board.id, [backlog.file])
        if isinstance(backlog, GoalBacklog) and closing:
            backlog.end(closing.state, closing.note)
            await self._write_back()
            if await goals.land_statuses(services, board, backlog, self.lease):
                return
        with services.journal.write(self.lease) as tx:
            now = tx.boards.get(board.id)
            is_shared = board.hosted or not tx.backlogs.get(board.id).unshared
            if is_shared and (now.state, now.round) == ("running", board.round) and is_over(tx, board, False):
                tx.backlogs.update(board.id, closing=None)
                conclude(tx, board, [work for work in rows_of(tx, board.id) if goals.has_failed(tx, work)])
