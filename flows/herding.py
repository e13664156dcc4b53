"""One look at a board: read it, notice what people did, and start what is ready."""

from ..adapters import merging
from ..adapters.boards import survey
from ..adapters.checkout import Checkout
from ..core.errors import Refusal
from ..core.pipeline import Definition
from ..journal import leases
from ..journal.events import about_board, emit
from ..journal.records import BoardRecord
from ..journal.requests import withdraw
from ..journal.runs import mark_merged
from ..tasks.loading import load_definition
from ..tasks.services import Services
from .launching import with_inputs
from .plan_landing import land_plan
from .rows import match_rows
from .starting import Launcher, conclude


async def herd(services: Services, id: int) -> list[str]:
    """Returns the names of the runs that it started."""
    journal = services.journal
    with journal.write() as tx:
        # Cleared first: whatever changes from here on makes the board due again.
        board = tx.boards.update(id, due=False)
        lease = leases.take(tx, f"board:{id}", "board")
    if board.state != "running":
        return []
    checkout = services.checkout(board.project)
    try:
        config, pipeline = checkout.config(), lane_definition(checkout)
        await _notice_hand_work(services, checkout, board)
        with journal.read() as tx:
            merged_before = {work.id for work in tx.works.all(board=id, state="merged")}
        async with services.checkout_lock(board.project):
            seen = await survey(checkout, board.path, board.base, board.files)
        carries, hold = await land_plan(services, checkout, board, seen)
    except Refusal as refusal:
        with journal.write(lease) as tx:
            if tx.boards.get(id).problem != refusal.cause:
                tx.boards.update(id, problem=refusal.cause)
                text = f"no more work starts until this is put right:\n{refusal.cause}\nNext: {refusal.next}"
                emit(tx, about_board(board), "board.invalid", text, wakes=True)
        return []
    with journal.write(lease) as tx:
        board = tx.boards.update(id, problem=None, hold=hold, files=(board.path, *seen.board.plans))
        if board.state != "running":
            return []
        if any(work.id not in merged_before for work in tx.works.all(board=id, state="merged")):
            # Work that started now would not see that merge. The board is due again because of it.
            return []
        match_rows(tx, board, seen)
        launcher = Launcher(tx, board, seen, config, pipeline, carries)
        started = launcher.start_what_is_ready()
        for entry in tx.merges.all(project=board.project, state="held"):
            work = tx.works.get(entry.work)
            if work.board == id and not (hold and work.lane) and not tx.runs.get(entry.run).paused:
                tx.merges.update(entry.id, state="queued")
        conclude(tx, board, launcher.expects_more)
    return started


def lane_definition(checkout: Checkout) -> Definition:
    loaded = load_definition(checkout, "lane")
    with_inputs(loaded, {})
    return loaded.definition


async def _notice_hand_work(services: Services, checkout: Checkout, board: BoardRecord) -> None:
    """While work waits, a person may commit to its branch, or merge it."""
    git = checkout.git
    with services.journal.read() as tx:
        asked = tx.requests.all(board=board.id, state="open", topic=("publish", "merge", "checkout", "step"))
        waiting = [(request, tx.works.get(request.work)) for request in asked]
    tip = await git.tip(board.base)
    for request, work in waiting:
        if not (work.branch and work.start and work.lane):
            continue
        head = await git.branch_head(work.branch)
        # Only what was handed in: a branch that is emptied or reset has nothing that the base lacks either.
        commit = work.head and await merging.merged_as(
            git, tip, merging.Change(work.head, work.start, work.definition.plan)
        )
        with services.journal.write() as tx:
            if commit:
                mark_merged(tx, work.id, commit, f"is found merged into {board.base}")
            elif request.head and request.head != head:
                withdraw(tx, "a new commit supersedes it", id=request.id)
