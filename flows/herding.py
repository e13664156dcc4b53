"""One look at a board: read it, notice what people did, and start what is ready."""

from ..adapters import merging
from ..adapters.advancing import advance
from ..adapters.boards import survey
from ..adapters.checkout import Checkout
from ..core.errors import Refusal
from ..core.pipeline import Definition
from ..journal import leases
from ..journal.events import about_board, emit
from ..journal.holds import holds_on
from ..journal.notices import clear_notices, raise_notice
from ..journal.probes import expect_smoke_tests
from ..journal.records import BoardRecord
from ..journal.requests import withdraw
from ..journal.runs import mark_merged
from ..journal.wakeups import wake_run
from ..tasks.loading import load_definition
from ..tasks.roll_call import call_the_roll
from ..tasks.services import Services
from .launching import with_inputs
from .outside_work import integration_branch, notice_merges_by_hand, start_outside, under_way
from .plan_landing import land_plan
from .rows import match_rows
from .starting import Launcher, conclude, try_house_rules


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
        await call_the_roll(services, board.project)
        await _notice_hand_work(services, checkout, board)
        await notice_merges_by_hand(services, board.project)
        with journal.read() as tx:
            merged_before = {work.id for work in tx.works.all(board=id, state="merged")}
        async with services.checkout_lock(board.project):
            if board.hosted:
                await _fast_forward_checkout(services, checkout, board)
            seen = await survey(checkout, board.path, board.base_ref, board.files)
        try_house_rules(config, seen, board.name, board.base, board.hosted)
        carries, hold = await land_plan(services, checkout, board, seen)
        night = await integration_branch(checkout, board, seen.board)
    except Refusal as refusal:
        with journal.write(lease) as tx:
            if tx.boards.get(id).problem != refusal.cause:
                tx.boards.update(id, problem=refusal.cause)
                text = f"no more work starts until this is put right:\n{refusal.cause}\nNext: {refusal.next}"
                text += "\nIf that is in the config, the forge is not read meanwhile." * board.hosted
                emit(tx, about_board(board), "board.invalid", text, wakes=True)
        return []
    with journal.write(lease) as tx:
        board = tx.boards.update(id, problem=None, hold=hold, files=(board.path, *seen.board.plans))
        if board.state != "running":
            return []
        if any(work.id not in merged_before for work in tx.works.all(board=id, state="merged")):
            # Work that started now would not see that merge. The board is due again because of it.
            return []
        # The rows are matched after each merge, which gives it its digest.
        for work in tx.works.all(board=id, state="merged", digest=None):
            expect_smoke_tests(tx, work, config.watch.deploy)
        match_rows(tx, board, seen)
        launcher = Launcher(tx, board, seen, config, pipeline, carries)
        started = launcher.start_what_is_ready()
        for entry in tx.merges.all(project=board.project, state="held"):
            work = tx.works.get(entry.work)
            held = (hold and work.lane) or tx.runs.get(entry.run).paused or holds_on(tx, board.project, work)
            if work.board == id and (entry.enqueued or not held):
                tx.merges.update(entry.id, state="queued")
        conclude(tx, board, launcher.expects_more)
        if night and tx.boards.get(id).state != "running":
            for work in under_way(tx, board.project, night.branch) or [
                start_outside(tx, board.project, night, checkout)
            ]:
                wake_run(tx, str(work.run))
    return started


def lane_definition(checkout: Checkout) -> Definition:
    loaded = load_definition(checkout, "lane")
    with_inputs(loaded, {})
    return loaded.definition


async def _fast_forward_checkout(services: Services, checkout: Checkout, board: BoardRecord) -> None:
    """So that the owner sees the ticks. Nothing waits for it, and a branch with commits of their own is left alone."""
    git = checkout.git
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
    tip = await git.tip(board.base_ref)
    for request, work in waiting:
        if not (work.branch and work.start and work.lane):
            continue
        head = await git.branch_head(work.branch)
        # Only what was handed in: a branch that is emptied or reset has nothing that the base lacks either.
        change = merging.Change(work.head, work.start, work.definition.plan) if work.head else None
        commit = change and not board.hosted and await merging.merged_as(git, tip, change)
        with services.journal.write() as tx:
            if commit:
                mark_merged(tx, work.id, commit, f"is found merged into {board.base}")
            elif request.head and request.head != head:
                withdraw(tx, "a new commit supersedes it", id=request.id)
