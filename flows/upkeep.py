"""What a look at a board does whatever its work comes from."""

from ..adapters import merging
from ..adapters.advancing import advance
from ..adapters.checkout import Checkout
from ..core.errors import Refusal
from ..journal import hosts
from ..journal.events import about_board, emit
from ..journal.holds import holds_on
from ..journal.notices import clear_notices, raise_notice
from ..journal.records import BoardRecord
from ..journal.requests import withdraw
from ..journal.runs import mark_merged
from ..journal.transaction import Transaction
from ..tasks.roll_call import call_the_roll
from ..tasks.services import Services
from .outside_work import notice_merges_by_hand


async def catch_up(services: Services, checkout: Checkout, board: BoardRecord) -> set[int]:
    """With what people have done by hand. Returns the work whose merges any reading from now on will show."""
    await call_the_roll(services, board.project)
    await _notice_hand_work(services, checkout, board)
    await notice_merges_by_hand(services, board.project)
    with services.journal.read() as tx:
        merged = {work.id for work in tx.works.all(board=board.id, state="merged")}
    await fast_forward_checkout(services, checkout, board)
    return merged


def note_problem(tx: Transaction, board: BoardRecord, refusal: Refusal) -> None:
    if board.problem != refusal.cause:
        tx.boards.update(board.id, problem=refusal.cause)
        text = f"no more work starts until this is put right:\n{refusal.cause}\nNext: {refusal.next}"
        text += "\nIf that is in the config, the forge is not read meanwhile." * board.hosted
        emit(tx, about_board(board), "board.invalid", text, wakes=True)


def requeue_held(tx: Transaction, board: BoardRecord) -> None:
    for entry in tx.merges.all(project=board.project, state="held"):
        work = tx.works.get(entry.work)
        held = (board.hold and work.lane) or tx.runs.get(entry.run).paused or holds_on(tx, board.project, work)
        if work.board == board.id and (entry.enqueued or not held):
            tx.merges.update(entry.id, state="queued")


async def fast_forward_checkout(services: Services, checkout: Checkout, board: BoardRecord) -> None:
    """So that the owner sees the ticks. Nothing waits for it, and a branch with commits of their own is left alone."""
    if not board.hosted:
        return
    git = checkout.git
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


async def _notice_hand_work(services: Services, checkout: Checkout, board: BoardRecord) -> None:
    """While work waits, a person may commit to its branch, or merge it."""
    git = checkout.git
    with services.journal.read() as tx:
        asked = tx.requests.all(board=board.id, state="open", topic=("publish", "merge", "checkout", "step"))
        waiting = [(request, tx.works.get(request.work)) for request in asked]
        for notice in tx.requests.all(board=board.id, state="open", topic="notice") if not board.hosted else ():
            if run := tx.runs.find(id=notice.key.partition("/")[0]):
                waiting.append((notice, tx.works.get(run.work)))
        waiting = [(request, work) for request, work in waiting if hosts.has_branch(tx, work)]
    tip, heads = await git.tip(board.base_ref), await git.branch_heads()
    known, apart = services.unmerged.get(board.id, set()), set[tuple[str, merging.Change]]()
    for request, work in waiting:
        if not (work.branch and work.start and work.lane):
            continue
        # Only what was handed in: a branch that is emptied or reset has nothing that the base lacks either.
        if work.head and not board.hosted:
            change = merging.Change(work.head, work.start, work.definition.plan)
            if (tip, change) not in known and (commit := await merging.merged_as(git, tip, change)):
                with services.journal.write() as tx:
                    mark_merged(tx, work.id, commit, f"is found merged into {board.base}")
                continue
            apart.add((tip, change))
        if request.head and request.head != heads.get(work.branch):
            with services.journal.write() as tx:
                withdraw(tx, "a new commit supersedes it", id=request.id)
    services.unmerged[board.id] = apart
