"""Telling tasks and tickets what has become of their work. The journal says what is owed, so an outage only delays."""

from collections.abc import Collection

from ...adapters.backlogs.protocol import Backlog
from ...adapters.http.api import Unreachable
from ...core.errors import Refusal
from ...core.tickets.status_updates import Posting
from ...journal.db.transaction import Transaction
from ...journal.events import about_board
from ...journal.leases import Lease
from ...journal.records.boards import BoardRecord
from ...journal.records.tickets import ClaimRecord
from ...journal.requests import clear_notices, raise_notice
from ...journal.tickets import posting_of
from ..services import Services

AFTER_A_REFUSAL = 900
AFTER_A_MERGE = 2


def owed(tx: Transaction, board: int) -> list[tuple[ClaimRecord, Posting]]:
    pairs = ((claim, posting_of(tx, claim)) for claim in tx.claims.all(board=board, held=True, begun=True))
    return [
        (claim, wanted)
        for claim, wanted in pairs
        if wanted and wanted != claim.told and (wanted != claim.refused or (claim.retry_at or 0) <= tx.now)
    ]


def served(tx: Transaction, board: int) -> list[ClaimRecord]:
    """The claims that have to go."""
    claims = tx.claims.all(board=board, held=True)
    return [claim for claim in claims if not claim.begun or (claim.told and claim.told.is_final)]


def will_edit(tx: Transaction, board: int, files: Collection[str]) -> None:
    tx.backlogs.update(board, unshared=sorted({*tx.backlogs.get(board).unshared, *files}))


async def write_back(services: Services, board: BoardRecord, backlog: Backlog, lease: Lease) -> None:
    """An outage raises. A ticket that refuses its news is a notice, and holds up no other."""
    journal = services.journal
    with journal.read() as tx:
        postings = [(claim, wanted, tx.works.get(claim.id).definition) for claim, wanted in owed(tx, board.id)]
    for claim, wanted, work in postings:
        stem = f"ticket/{board.id}/{claim.id}"
        with journal.write(lease) as tx:
            will_edit(tx, board.id, backlog.files(str(work.ticket)))
        try:
            await backlog.post(str(work.ticket), claim.commit, claim.told, wanted)
        except Unreachable:
            raise
        except Refusal as refusal:
            with journal.write(lease) as tx:
                tx.claims.update(claim.id, refused=wanted, retry_at=tx.now + AFTER_A_REFUSAL)
                text = f"{work.title} could not be told that it is {wanted.stage}: {refusal.cause}\n{refusal.next}"
                raise_notice(tx, about_board(board), f"{stem}/{wanted.stage}", "ticket.unwritten", text)
                clear_notices(tx, stem, keep=f"{stem}/{wanted.stage}")
            continue
        with journal.write(lease) as tx:
            tx.claims.update(claim.id, told=wanted, refused=None, retry_at=None)
            clear_notices(tx, stem)
        if (wanted.is_final or not claim.told) and (seen := services.backlog_snapshots.get(board.id)) and backlog.every:
            seen.tickets[str(work.ticket)] = await backlog.ticket(str(work.ticket))


async def share(services: Services, board: BoardRecord, backlog: Backlog, lease: Lease) -> None:
    """Then the claims go that have served: whoever takes one next has to find its ticket done."""
    with services.journal.write(lease) as tx:
        files = tx.backlogs.get(board.id).unshared
        # A commit on the base branch would make the queue test its merge again.
        if files and not board.hosted and tx.merges.find(project=board.project, state="queued"):
            tx.backlogs.update(board.id, retry_at=tx.now + AFTER_A_MERGE)
            return
        told = [(claim, str(tx.works.get(claim.id).definition.ticket)) for claim in served(tx, board.id)]
    for claim, key in told:
        # An edit that is not shared yet may have been stashed or reset, and the task would be built again.
        if claim.told and set(backlog.files(key)) & set(files):
            await backlog.post(key, claim.commit, claim.told, claim.told)
    if files and await backlog.share(files):
        files = ()
    with services.journal.write(lease) as tx:
        tx.backlogs.update(board.id, unshared=files)
        over = [(claim, tx.works.get(claim.id).definition) for claim in served(tx, board.id)]
    for claim, work in over:
        if not (claim.begun and set(backlog.files(str(work.ticket))) & set(files)):
            await backlog.claims.drop(str(work.ticket), claim.commit)
            with services.journal.write(lease) as tx:
                tx.claims.update(claim.id, held=False)
