"""The board loop: read where the work comes from, bring the rows in step, schedule, start, conclude."""

from dataclasses import dataclass, field

from ...adapters.project.checkout import Checkout
from ...core.config.model import Config
from ...core.errors import Refusal
from ...journal import hosts
from ...journal.db.transaction import Transaction
from ...journal.leases import Lease
from ...journal.probes import expect_smoke_tests
from ...journal.records.boards import BoardRecord, WorkRecord
from ..lanes.ports import leave_a_taken_port
from ..projects.settings_review import review_settings
from ..services import Services
from .errands import assign_errand
from .kinds import kind_of
from .proof import hold_until_proved
from .protocol import LoopKind
from .queue_board import QueueBoard
from .scheduler import choose, is_idle
from .start_work import start_lane
from .take_out import take_out
from .upkeep import catch_up, clear_problem, fast_forward_checkout, note_problem


@dataclass
class _Progress:
    started: list[str] = field(default_factory=list[str])
    unclaimed: list[WorkRecord] = field(default_factory=list[WorkRecord])
    is_over: bool = False


async def advance_board(services: Services, id: int) -> list[str]:
    """Returns the names of the runs that it started."""
    with services.journal.write() as tx:
        # Cleared first: whatever changes from here on makes the board due again.
        board = tx.boards.update(id, due=False)
        lease = hosts.take_as_scheduler(tx, board.project, f"board:{id}", "board")
    kind = QueueBoard(services, board) if board.kind == "queue" else kind_of(services, board)
    try:
        async with kind.looking(lease):
            review_settings(services, board.project)
            if board.taking_out:
                async with services.checkout_lock(board.project):
                    await take_out(services, id)
            started = await _advance(services, board, kind, lease) if board.state == "running" else []
    except Refusal as refusal:
        with services.journal.write(lease) as tx:
            note_problem(tx, tx.boards.get(id), refusal)
        started = []
    with services.journal.write(lease) as tx:
        clear_problem(tx, tx.boards.get(id))
    return started


async def _advance(services: Services, board: BoardRecord, kind: LoopKind, lease: Lease) -> list[str]:
    config = (checkout := services.checkout(board.project)).config()
    with services.journal.write(lease) as tx:
        if hold_until_proved(tx, tx.boards.get(board.id)):
            return []
    if not await catch_up(services, board):
        return []
    kind.note_merges()
    await fast_forward_checkout(services, board)
    if not await kind.read(lease, config):
        return []
    with services.journal.write(lease) as tx:
        progress = _start_ready(tx, tx.boards.get(board.id), kind, checkout, config)
    if progress.unclaimed:
        await kind.claim(lease, progress.unclaimed)
        with services.journal.write(lease) as tx:
            # Due again, to tell the tickets, to fill a lane that a lost claim has left free, and to drop unused claims.
            return _start_ready(tx, tx.boards.update(board.id, due=True), kind, checkout, config).started
    if progress.is_over:
        await kind.conclude(lease)
    return progress.started


def _start_ready(tx: Transaction, board: BoardRecord, kind: LoopKind, checkout: Checkout, config: Config) -> _Progress:
    # Matching the rows gives merged work its digest, so each merge is among these once.
    just_merged, progress = tx.works.all(board=board.id, state="merged", digest=None), _Progress()
    if board.state != "running" or board.taking_out or (limits := kind.match(tx, board)) is None:
        return progress
    for work in just_merged:
        expect_smoke_tests(tx, work, config.watch.deploy)
    lanes = config.lanes.model_copy(update={"stack": board.stack_limit(config.lanes.stack)})
    chosen, expects_more = choose(tx, board, lanes, limits)
    for work in chosen:
        leave_a_taken_port(tx, work)
        is_errand = work.definition.errand is not None
        if assignment := assign_errand(tx, board, work, checkout, config) if is_errand else kind.assign(tx, work):
            progress.started.append(start_lane(tx, work, config, assignment))
        else:
            progress.unclaimed.append(work)
    progress.is_over = not (chosen or expects_more) and is_idle(tx, board)
    return progress
