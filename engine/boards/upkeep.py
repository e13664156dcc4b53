"""Upkeep at each pass of the board loop: the owner's checkout, the base branch and held work."""

from ...adapters.git.fast_forward import advance
from ...core.errors import Refusal
from ...core.hashes import short_hash
from ...journal import merges
from ...journal.db.transaction import Transaction
from ...journal.events import about_board, emit
from ...journal.holds import holds_on
from ...journal.records.boards import BoardRecord
from ...journal.requests import clear_notices, raise_notice
from ..lanes.base_guard import standing_trespass
from ..lanes.base_moves import notice_base_moves
from ..lanes.worktree_scan import scan_worktrees
from ..services import Services
from .hand_edits import notice_hand_work, notice_merges_by_hand


async def catch_up(services: Services, board: BoardRecord) -> bool:
    """Takes in what people have done by hand.

    False while a lane has moved the base branch, since nothing may build on that.
    """
    await scan_worktrees(services, board.project)
    await notice_base_moves(services, board.project)
    with services.journal.read() as tx:
        if standing_trespass(tx, board.project):
            return False
    await notice_hand_work(services, board)
    await notice_merges_by_hand(services, board.project)
    return True


def note_problem(tx: Transaction, board: BoardRecord, refusal: Refusal) -> None:
    if board.problem != refusal.cause:
        tx.boards.update(board.id, problem=refusal.cause)
        text = f"no more work starts until this is put right:\n{refusal.cause}\nNext: {refusal.next}"
        if board.hosted:
            text += "\nIf that is in the config, the forge is not read meanwhile."
        key = f"{_problems(board)}/{short_hash(refusal.cause)}"
        clear_notices(tx, _problems(board), keep=key)
        if board.state == "running":
            raise_notice(tx, about_board(board), key, "board.invalid", text)
        else:
            # No pass may come that would take a notice away again.
            emit(tx, about_board(board), "board.invalid", text, wakes=True)


def clear_problem(tx: Transaction, board: BoardRecord) -> None:
    """Takes its notice out of the inbox, once the board has no problem or no longer runs."""
    if board.problem is None or board.state != "running":
        clear_notices(tx, _problems(board))


def _problems(board: BoardRecord) -> str:
    return f"{board.project}/problem/{board.id}"


def requeue_held(tx: Transaction, board: BoardRecord) -> None:
    for entry in tx.merges.all(project=board.project, state="held"):
        work = tx.works.get(entry.work)
        held = (board.hold and work.lane) or tx.runs.get(entry.run).paused or holds_on(tx, board.project, work)
        if work.board == board.id and (entry.enqueued or not held):
            merges.requeue(tx, entry)


async def fast_forward_checkout(services: Services, board: BoardRecord) -> None:
    """So that the owner sees the ticks. Nothing waits for it, and a branch with commits of their own is left alone."""
    if not board.hosted:
        return
    git = services.checkout(board.project).git
    async with services.checkout_lock(board.project):
        own, tip = await git.branch_head(board.base), await git.tip(board.base_ref)
        behind = own and own != tip and await git.is_ancestor(own, tip)
        obstacle = await advance(git, board.base, own, tip) if own and behind else None
    stem = f"{board.project}/checkout/{board.id}"
    with services.journal.write() as tx:
        if obstacle:
            text = f"your {board.base} stays behind origin's, which holds up nothing.\n{obstacle}"
            raise_notice(tx, about_board(board), f"{stem}/{own}", "checkout.behind", text)
        clear_notices(tx, stem, keep=f"{stem}/{own}" if obstacle else "")
