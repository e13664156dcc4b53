"""Bringing a lane's commits to a host that did not make them. They travel through the forge."""

from ...adapters.git.runner import Git
from ...core.pipelines.outcomes import Waiting
from ...core.text import unused
from ...journal import hosts, merges
from ...journal.records.boards import WorkRecord
from ..services import Services
from ..steps.forge_access import connect
from ..steps.lane import Lane

_PLAN_IS_PUSHED_WITHIN = 5


async def fetch_work(services: Services, work: WorkRecord, commit: str | None) -> bool:
    """Whether this host has a commit of that work now. Its branch goes with the merge, and its pull request stays."""
    with services.journal.read() as tx:
        board, pull = tx.boards.get(work.board), tx.pulls.find(work=work.id)
        if commit is None or not (board.hosted and hosts.has_other_clones(tx, board.project)):
            return True
    git = services.checkout(board.project).git
    if await _has(git, commit):
        return True
    remote = (await connect(services, board.project)).remote
    if work.branch:
        await remote.fetch(work.branch)
    if pull and not await _has(git, commit):
        await remote.fetch_pull(pull.number)
    return await _has(git, commit)


async def fetch_handed_in(lane: Lane, head: str | None) -> bool:
    return await fetch_work(lane.services, lane.work, head) and await _fetch_plan(lane)


async def fetch_base(lane: Lane, *, always: bool = False) -> None:
    """The watcher fetches it only on the scheduling host."""
    with lane.read() as tx:
        board = tx.boards.get(lane.run.board)
        if hosts.schedules(tx, board.project) or not board.hosted:
            return
        seen = tx.watches.get(board.project).bases.get(board.base)
    if always or not seen or await lane.checkout.git.resolve(board.base_ref) != seen.tip:
        await (await connect(lane.services, board.project)).remote.fetch_base(board.base)


async def wait_for_the_plan(lane: Lane) -> None:
    """One that was edited before it was pushed never comes, and the lane takes the next."""
    if await _fetch_plan(lane):
        return
    with lane.write() as tx:
        board = tx.boards.get(lane.run.board)
        landing = tx.works.find(board=board.id, lane=None, state="started")
        if landing or not board.hold:
            tx.works.update(lane.run.work, carries=landing and landing.carries)
    if not await _fetch_plan(lane):
        raise Waiting("waits for the plan to be pushed", until=lane.now + _PLAN_IS_PUSHED_WITHIN)


async def take_up_moved(lane: Lane) -> None:
    """From what was pushed, else from the base. Then it gets another branch, since its old host may yet push."""
    git, work = lane.checkout.git, lane.work
    if not work.moved_from:
        return
    lane.remember("left", lambda _: work.branch)
    remote = (await connect(lane.services, lane.run.project)).remote
    await remote.fetch_base(lane.board.base)
    pushed = work.branch and await remote.fetch(work.branch)
    if work.branch and await git.branch_head(work.branch):
        # It was on this host before, and what it did not push then is kept.
        await git.run("branch", "--move", work.branch, unused(f"{work.branch}-kept", await git.branches()))
    goes_on = pushed and await _has(git, str(work.start)) and await git.is_ancestor(str(work.start), pushed)
    carries = work.carries if goes_on and await _fetch_plan(lane) else None
    with lane.write() as tx:
        if goes_on:
            tx.works.update(work.id, moved_from=None, head=pushed, carries=carries)
        else:
            tx.works.update(work.id, moved_from=None, branch=None, start=None, head=None)
            merges.detach_pulls(tx, work.id)


async def _fetch_plan(lane: Lane) -> bool:
    with lane.read() as tx:
        carries = tx.works.get(lane.run.work).carries
        landings = tx.works.all(board=lane.run.board, lane=None, carries=carries) if carries else []
    return not landings or any([await fetch_work(lane.services, landing, carries) for landing in landings])


async def _has(git: Git, commit: str) -> bool:
    return await git.resolve(f"{commit}^{{commit}}") is not None
