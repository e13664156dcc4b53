"""Takes merged work that the owner has dropped off its branch.

An integration branch is rebuilt without it. Anywhere else, and where the branch cannot be rebuilt, it gets a revert.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from ...adapters.git.fast_forward import put_back
from ...adapters.git.ranges import in_order_of_history
from ...adapters.git.reverts import commit_before
from ...adapters.git.runner import Git
from ...adapters.git.take_out import Blocked, Rebuilt, rebuilt_without
from ...adapters.http.api import Unreachable
from ...core.config.model import Config
from ...core.errors import Refusal
from ...core.forge.branch_names import unused_branch
from ...core.forge.pulls import base_ref
from ...core.scheduling.sorting import Sorting, titles
from ...journal import sorting, works
from ...journal.db.transaction import Transaction
from ...journal.dropped import take_off
from ...journal.events import about_board, emit
from ...journal.records.boards import BoardRecord, WorkRecord
from ...journal.sorting import Going
from ..lanes.base_guard import standing_trespass
from ..lanes.base_moves import landed, notice_base_moves
from ..services import Services
from ..steps.forge_access import connect

KEPT = "refs/laneherd/before-drop/"
"""Below it are the tips that integration branches had before they were rebuilt."""


@dataclass(frozen=True)
class TakeOut:
    """How some work gets off its branch."""

    going: list[Going]
    """What was asked, and the work that cannot be applied without that."""
    cut: list[WorkRecord]
    """The work that the rebuilt branch lacks."""
    old: str = ""
    """The tip before the rebuilding."""
    rebuilt: Rebuilt | None = None
    obstacle: str | None = None
    """Why the integration branch is not rebuilt."""

    @property
    def reverted(self) -> list[WorkRecord]:
        merged = [each.work for each in self.going if each.work.state == "merged" and each.work.merged_as]
        return [work for work in merged if work.id not in {each.id for each in self.cut}]


async def catch_up_with_branches(services: Services, board: BoardRecord) -> None:
    if board.hosted:
        remote = (await connect(services, board.project)).remote
        for branch in filter(None, [board.base, board.target]):
            await remote.find_base(branch)
    await notice_base_moves(services, board.project)
    with services.journal.read() as tx:
        if trespass := standing_trespass(tx, board.project):
            raise Refusal(trespass, "settle that first")


async def plan_take_out(
    services: Services, board: BoardRecord, going: Sequence[Going], *, again: bool, sign: bool = False
) -> TakeOut:
    """Makes the commits of the rebuilt branch, if it can be rebuilt, and moves no ref."""
    git, asked = services.checkout(board.project).git, [*going]
    with services.journal.read() as tx:
        boards = tuple(each.id for each in sorting.boards_on_branch(tx, board) if board.target)
        merged = tx.works.all(board=boards, state="merged", merged_into=board.base)
        merged = [w for w in merged if sorting.is_on_its_branch(tx, board, w) and not sorting.reverts_of(tx, w)]
    if not (board.target and {work.id for work in merged} & {each.work.id for each in going}):
        return TakeOut(asked, [])
    tip, base = await git.tip(board.base_ref), await git.tip(base_ref(board.target, board.hosted))
    commits = set((await git.text("rev-list", f"{base}..{tip}")).split())
    on_it = {str(work.merged_as): work for work in merged if work.merged_as in commits}
    if board.hosted and not await (await connect(services, board.project)).host.takes_pushes(board.base):
        return TakeOut(asked, [], obstacle=f"{board.base} is protected")
    merges = {commit: await commit_before(git, landed(work)) for commit, work in on_it.items()}
    while cut := {commit: work for commit, work in on_it.items() if work.id in {each.work.id for each in going}}:
        rows = [work.definition for work in cut.values()]
        result = await rebuilt_without(git, tip, base, merges, cut.keys(), rows, sign=sign)
        if not isinstance(result, Blocked):
            return TakeOut([*going], [*cut.values()], tip, result)
        work = on_it.get(result.commit)
        if (
            not (work and work.lane and work.board == board.id)
            or work.definition.errand == "revert"
            or work in cut.values()
        ):
            return TakeOut(asked, [], obstacle=f"the commit {result.commit[:8]} on {board.base} builds on it")
        own = set(await git.changed(merges[result.commit], result.commit)) - {work.definition.plan}
        needed = [w.definition for commit, w in cut.items() if own & set(await git.changed(merges[commit], commit))]
        with services.journal.read() as tx:
            more = Going(work, f"its change cannot be applied without {titles(needed or rows)}")
            going = sorting.with_dependants(tx, board, [*going, more], again=again)
    return TakeOut(asked, [])


async def take_out(services: Services, id: int) -> str | None:
    """Does what the journal says is left to do, so it can be cut short anywhere. The caller has the checkout's lock.

    Returns why an integration branch gets a revert, if it does.
    """
    with services.journal.read() as tx:
        board = tx.boards.get(id)
    if not board.taking_out:
        return None
    # After a kill, this finds that the branch has been rebuilt.
    await catch_up_with_branches(services, board)
    git, config = services.checkout(board.project).git, services.checkout(board.project).config()
    while True:
        with services.journal.read() as tx:
            leaving = [w for w in tx.works.all(board=id, state="merged") if w.is_leaving]
            leaving = [work for work in leaving if not sorting.reverts_of(tx, work)]
        wishes = [work.sorting for work in leaving if work.sorting]
        again, request = any(wish.again for wish in wishes), next((w.request for w in wishes if w.request), None)
        plan = await plan_take_out(services, board, [*map(Going, leaving)], again=again, sign=config.lanes.sign)
        if not (more := [each for each in plan.going if each.why and not each.work.is_leaving]):
            break
        with services.journal.write() as tx:
            for each in more:
                causes = tuple(work.key for work in leaving)
                how = f"with {titles(work.definition for work in leaving)}"
                wish = Sorting(how=how, why=each.why, causes=causes, again=again, request=request)
                sorting.mark_for_sorting(tx, tx.works.get(each.work.id), wish)
    for work in leaving:
        await _give_branch_back(services, git, work)
    if plan.rebuilt:
        await git.run("update-ref", KEPT + plan.old[:12], plan.old)
        _note_rebuilt(services, plan.cut, plan.rebuilt.tip)
        if not await _move_branch(services, git, board, plan.old, plan.rebuilt.tip):
            _note_rebuilt(services, plan.cut, None)
            await git.run("update-ref", "-d", KEPT + plan.old[:12])
            plan = TakeOut(plan.going, [], obstacle=f"the forge refuses to have {board.base} rewritten")
    place = await in_order_of_history(git, [str(work.merged_as) for work in plan.reverted])
    latest_first = sorted(plan.reverted, key=lambda work: (place.get(str(work.merged_as), 0), work.id), reverse=True)
    with services.journal.write() as tx:
        board = tx.boards.get(id)
        _record_rebuilding(tx, board, plan)
        _add_reverts(tx, board, latest_first, config)
        tx.boards.update(id, taking_out=False, due=True, round=board.round + 1)
    await notice_base_moves(services, board.project)
    return plan.obstacle


def _note_rebuilt(services: Services, cut: Sequence[WorkRecord], tip: str | None) -> None:
    with services.journal.write() as tx:
        for work in cut:
            wish = tx.works.get(work.id).sorting or Sorting()
            tx.works.update(work.id, sorting=wish.model_copy(update={"rebuilt": tip}))


def _record_rebuilding(tx: Transaction, board: BoardRecord, plan: TakeOut) -> None:
    if plan.rebuilt:
        for work in plan.cut:
            if tx.works.get(work.id).is_leaving:
                take_off(tx, work.id)
        for work in tx.works.all(board=tuple(b.id for b in tx.boards.all(project=board.project, base=board.base))):
            if work.state == "merged" and (commit := plan.rebuilt.moved.get(work.merged_as or "")):
                works.restore(tx, work, commit)
        text = f"{board.base} is rebuilt without {titles(work.definition for work in plan.cut)}"
        emit(tx, about_board(board), "board.rebuilt", f"{text}; its old tip is kept as {KEPT}{plan.old[:12]}")


def _add_reverts(tx: Transaction, board: BoardRecord, latest_first: Sequence[WorkRecord], config: Config) -> None:
    """Work is reverted through the pipeline that builds it, so that the same checks and approvals apply."""
    for pipeline, group in groupby(latest_first, lambda work: config.lanes.pipeline_for(work.definition)):
        reverted = [*group]
        title = f"Revert {titles(work.definition for work in reversed(reverted))}"
        wish = Sorting(reverts=tuple(work.id for work in reverted))
        # No agent has a plan to make.
        pipeline = "lane" if pipeline == "plan-first" else pipeline
        sorting.add_errand(tx, board, "revert", title, reverted[0].definition.plan, wish, pipeline)


async def _move_branch(services: Services, git: Git, board: BoardRecord, old: str, new: str) -> bool:
    """False if the forge refuses the forced push, as it does for a protected branch."""
    branch, later = board.base, "laneherd tries again by itself"
    if not board.hosted:
        if obstacle := await put_back(git, branch, old, new):
            raise Refusal(f"{branch} cannot be rebuilt yet. {obstacle}", f"commit or stash what is yours; {later}")
        return True
    remote = (await connect(services, board.project)).remote
    try:
        is_pushed = await remote.push(branch, new, old)
    except Unreachable:
        raise
    except Refusal:
        return False
    if not is_pushed:
        raise Refusal(f"someone has just pushed to {branch}", later)
    # The owner's copy would push the dropped commits back.
    if (own := await git.branch_head(branch)) and await git.is_ancestor(own, old):
        await put_back(git, branch, own, new)
    await remote.fetch_base(branch)
    return True


async def _give_branch_back(services: Services, git: Git, work: WorkRecord) -> None:
    """Dropped work keeps its branch, which was deleted after its merge."""
    head = await git.resolve(f"{work.head}^{{commit}}") or await git.resolve(f"{work.merged_as}^{{commit}}")
    if not (work.branch and head):
        return
    name = work.branch
    if (there := await git.branch_head(name)) and await git.is_ancestor(head, there):
        return
    if there:
        name = unused_branch(name, await git.branches())
        with services.journal.write() as tx:
            tx.works.update(work.id, branch=name)
    await git.run("branch", "--no-track", name, head)


async def close_needless_pull(services: Services, board: BoardRecord) -> None:
    """Closes the pull request of an integration branch from which everything has been dropped."""
    with services.journal.read() as tx:
        pulls = [each for each in tx.pulls.all(project=board.project, state="open") if each.shown.branch == board.base]
    for pull in pulls:
        if not (pull.work or pull.shown.from_fork) and pull.shown.base == board.target:
            await (await connect(services, board.project)).host.close(pull.number)
