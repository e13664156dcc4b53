"""A board whose work is a tracker's tickets. `GoalBoard` adds what a goal's tasks need."""

from collections import defaultdict
from collections.abc import AsyncGenerator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from ...adapters.backlogs.protocol import Backlog, BacklogSnapshot
from ...adapters.http.api import Unreachable
from ...core.config.model import Config
from ...core.errors import Refusal
from ...core.forge.pulls import Site
from ...core.scheduling.schedule import Wait
from ...core.scheduling.work import Work
from ...core.text import one_line
from ...journal.boards import unmerged_rows
from ...journal.db.transaction import Transaction
from ...journal.leases import Lease
from ...journal.records.boards import BoardRecord, WorkRecord
from ...journal.records.tickets import BacklogRecord
from ..services import Services
from ..steps.forge_access import connect
from ..tickets.backlogs import backlog_of
from ..tickets.claims import notice_lost_claims, read_again, take_claim
from ..tickets.poll import is_recent, poll_backlog, read_backlog
from ..tickets.retries import retried
from ..tickets.rows import followed, has_failed, holds, match_tickets, merged_rows, reopen_tickets, skipped
from ..tickets.write_backs import owed, share, write_back
from .briefs import conventions, ticket_brief, ticket_facts
from .lookup import Chosen
from .protocol import PlannedRow, StartPreview
from .scheduler import Limits, end_board
from .start_work import Assignment, Rules, rules_for, try_house_rules
from .upkeep import fast_forward_checkout, requeue_held


@dataclass
class BacklogBoard:
    services: Services
    board: BoardRecord
    backlog: Backlog = field(init=False)
    seen: BacklogSnapshot = field(init=False)
    _chosen: Chosen = field(init=False)
    _began: float = field(init=False)
    _config: Config = field(init=False)
    _rules: Rules = field(init=False)
    _briefs: dict[int, tuple[str, str]] = field(default_factory=dict[int, tuple[str, str]])
    """By work, of that which this pass has claimed. Each is with its ticket's description."""

    async def preview(self, chosen: Chosen, site: Site | None, ref: str) -> StartPreview:
        services, board, checkout = self.services, self.board, self.services.checkout(self.board.project)
        conventions(checkout, checkout.config())
        with services.journal.read() as tx:
            keys = followed(tx, board.id)
        try:
            backlog = await chosen.backlog(services, board.project, site, board.base)
            seen = await read_backlog(services, board.project, site, backlog)
            seen.tickets |= {key: await backlog.ticket(key) for key in keys if key not in seen.tickets}
        except Unreachable as outage:
            raise Refusal(outage.cause, "check the network and the token, then try again") from None
        self.backlog, self.seen, self._chosen = backlog, seen, chosen
        with services.journal.read() as tx:
            reasons = skipped(tx, board.id, seen)
        found = [(each, backlog.work(each)) for each in seen.tickets.values() if each]
        to_do = [work for ticket, work in found if not (ticket.is_closed or ticket.key in reasons)]
        rows = [
            PlannedRow(
                lane=work.lane,
                work=work.title,
                after=[blocker.key for blocker in ticket.unmet],
                done=ticket.state == "done",
                ticket=ticket.key,
                skipped=reasons.get(ticket.key),
            )
            for ticket, work in found
            if not ticket.has_children and (chosen.goal or not ticket.is_closed)
        ]
        writes = list(backlog.writes)
        if remote := backlog.claims.remote:
            writes.append(f"a claim for each, under refs/laneherd/claims/, to {remote}")
        return StartPreview(
            rows, to_do, [ticket_facts(work, board) for work in to_do], seen.listed.remarks, writes=writes
        )

    def take_up(self, tx: Transaction, board: BoardRecord, anew: bool, launching: bool) -> None:
        chosen, seen = self._chosen, self.seen
        root = chosen.planning and str(chosen.planning.root)
        record = tx.backlogs.find(id=board.id) or tx.backlogs.add(
            BacklogRecord(id=board.id, root=root, goal=chosen.goal)
        )
        closing = record.closing if seen.listed.closed else None
        tx.backlogs.update(board.id, launched_only=launching and (anew or record.launched_only), closing=closing)
        for claim in tx.claims.all(board=board.id, held=True):
            tx.claims.update(claim.id, retry_at=None)
        if not launching:
            reopen_tickets(tx, board, seen)
        match_tickets(tx, board, self.backlog, seen)
        self.services.backlog_snapshots[board.id] = seen

    @asynccontextmanager
    async def looking(self, lease: Lease) -> AsyncGenerator[None]:
        with retried(self.services.journal, self.board, lease) as self._began:
            self.backlog = await backlog_of(self.services, self.board)
            if self.board.state != "running":
                await self.write_back(lease)
            yield

    def note_merges(self) -> None:
        """A ticket's brief is made only after its claim, which catches up by itself."""

    async def read(self, lease: Lease, config: Config) -> bool:
        services, board, self._config = self.services, self.board, config
        await self.write_back(lease)
        with services.journal.write(lease) as tx:
            keys = followed(tx, board.id)
            requeue_held(tx, board)
        self.seen = await poll_backlog(services, board, self.backlog, keys)
        await notice_lost_claims(services, board, self.backlog, self.seen, lease)
        return True

    def match(self, tx: Transaction, board: BoardRecord) -> Limits:
        for work in tx.works.all(board=board.id, state="merged", digest=None):
            tx.works.update(work.id, digest="")
        match_tickets(tx, tx.boards.update(board.id, files=self.seen.listed.files), self.backlog, self.seen)
        return self.limits(tx, self.seen.listed.closed)

    def assign(self, tx: Transaction, work: WorkRecord) -> Assignment | None:
        # Its ticket may have named another pipeline when it was claimed.
        if work.id not in self._briefs or not self._rules.covers(work.definition):
            return None
        tx.claims.update(work.id, begun=True)
        row, (brief, description) = work.definition, self._briefs[work.id]
        return Assignment(brief, ticket_facts(row, self.board), self._rules.pipeline(row), (row.title, description))

    async def claim(self, lease: Lease, chosen: Sequence[WorkRecord]) -> None:
        """What it finds out goes into the reading, for the scheduler to decide again."""
        services, board, backlog = self.services, self.board, self.backlog
        checkout = services.checkout(board.project)
        try_house_rules(self._config, [ticket_facts(work.definition, board) for work in chosen], board.hosted)
        self._rules = rules_for(checkout, self._config, [work.definition for work in chosen])
        # A brief has the notes of its blockers, and one of them may have been merged since this pass began.
        await write_back(services, board, backlog, lease)
        if not (won := [work for work in chosen if await take_claim(services, backlog, work, self.seen, lease)]):
            return
        # Another machine may have built one, and let go of its claim, since it was read.
        await backlog.catch_up()
        if board.hosted:
            await (await connect(services, board.project)).remote.fetch_base(board.base)
            await fast_forward_checkout(services, board)
        for work in won:
            if (ticket := await read_again(backlog, self.seen, str(work.definition.ticket))) and ticket.trusted:
                with services.journal.read() as tx:
                    port = tx.lanes.get(work.lane).port
                row = backlog.work(ticket, work.definition.lane)
                brief = ticket_brief(row, ticket, await backlog.background(ticket), checkout, port)
                self._briefs[work.id] = brief, ticket.description

    async def conclude(self, lease: Lease) -> None:
        services, board = self.services, self.board
        with services.journal.write(lease) as tx:
            if owed(tx, board.id) or self.seen.listed.keeps_running:
                return
            if not is_recent(services, self.seen, self._began):
                del services.backlog_snapshots[board.id]
                tx.boards.update(board.id, due=True)
                return
        await self.close(lease)
        with services.journal.write(lease) as tx:
            is_shared = board.hosted or not tx.backlogs.get(board.id).unshared
            if is_shared and end_board(tx, board, has_failed):
                tx.backlogs.update(board.id, closing=None)

    async def close(self, lease: Lease) -> None:
        """Writes what the backlog is told of the board's end. A tracker is told nothing."""

    async def write_back(self, lease: Lease) -> None:
        await write_back(self.services, self.board, self.backlog, lease)
        await share(self.services, self.board, self.backlog, lease)

    def limits(self, tx: Transaction, closed: str | None) -> Limits:
        """`closed` says why nothing more may start."""
        waiting = [work.definition for work in unmerged_rows(tx, self.board.id) if work.state == "waiting"]
        blockers = merged_rows(tx, self.board.id, (need.number for work in waiting for need in work.needs))
        merged = {built for work in blockers for built in work.definition.builds}
        return Limits(merged, self._unfit(waiting) | holds(tx, self.board, self.seen, closed), ranked=True)

    def _unfit(self, waiting: Sequence[Work]) -> dict[str, Wait]:
        """The work whose own pipeline cannot run, which holds up no other."""
        config, by_name = self._config, defaultdict[str, list[Work]](list)
        for work in waiting:
            by_name[config.lanes.pipeline_for(work)].append(work)
        by_name.pop(config.lanes.pipeline, None)
        found: dict[str, Wait] = {}
        for alike in by_name.values():
            try:
                rules_for(self.services.checkout(self.board.project), config, alike[:1])
            except Refusal as refusal:
                found |= {work.key: Wait(one_line(refusal.cause), "board") for work in alike}
        return found
