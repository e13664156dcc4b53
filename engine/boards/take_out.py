"""Takes merged work that the owner has dropped off its branch.

An integration branch is rebuilt without it. Anywhere else, and where the branch cannot be rebuilt, it gets a revert.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ...adapters.git.fast_forward import put_back
from ...adapters.git.merging import Change
from ...adapters.git.reverts import Landed, commit_before
from ...adapters.git.runner import Git
from ...adapters.git.take_out import Blocked, Rebuilt, rebuilt_without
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
from ..lanes.base_moves import notice_base_moves
from ..services import Services
from ..steps.forge_access import connect

KEPT = "refs/laneherd/before-drop/"
"""Below it are the tips that integration branches had before they were rebuilt."""


@dataclass(frozen=True)
class TakeOut:
    going: list[Going]
    """With the work that cannot be applied without the rest."""
    cut: list[WorkRecord]
    """What the rebuilt branch lacks."""
    old: str = ""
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
    """Nothing is changed yet."""
    git, asked = services.checkout(board.project).git, [*going]
    with services.journal.read() as tx:
        boards = tuple(each.id for each in tx.boards.all(project=board.project, base=board.base) if board.target)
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
        with services.journal.read() as tx:
            more = Going(work, f"its change cannot be applied without {titles(rows)}")
            going = sorting.with_dependants(tx, board, [*going, more], again=again)
    return TakeOut(asked, [])


def landed(work: WorkRecord) -> Landed:
    return Landed(str(work.merged_as), Change(str(work.head), work.start, work.definition.plan))


async def take_out(services: Services, id: int) -> None:
    """Does what the journal says is left to do, so it can be cut short anywhere. The caller has the checkout's lock."""
    with services.journal.read() as tx:
        board = tx.boards.get(id)
    if not board.taking_out:
        return
    # After a kill, this finds that the branch has been rebuilt.
    await catch_up_with_branches(services, board)
    git = services.checkout(board.project).git
    while True:
        with services.journal.read() as tx:
            leaving = [w for w in tx.works.all(board=id, state="merged") if w.is_leaving]
            leaving = [work for work in leaving if not sorting.reverts_of(tx, work)]
        wishes = [work.sorting for work in leaving if work.sorting]
        again, sign = any(wish.again for wish in wishes), services.checkout(board.project).config().lanes.sign
        plan = await plan_take_out(services, board, [*map(Going, leaving)], again=again, sign=sign)
        if not (more := [each for each in plan.going if each.why and not each.work.is_leaving]):
            break
        with services.journal.write() as tx:
            for each in more:
                causes = tuple(work.key for work in leaving)
                wish = Sorting(how=f"since {each.why}", causes=causes, again=again)
                sorting.mark(tx, tx.works.get(each.work.id), wish)
    for work in leaving:
        await _give_branch_back(services, git, work)
    if plan.rebuilt:
        await git.run("update-ref", KEPT + plan.old[:12], plan.old)
        with services.journal.write() as tx:
            for work in plan.cut:
                wish = tx.works.get(work.id).sorting or Sorting()
                tx.works.update(work.id, sorting=wish.model_copy(update={"rebuilt": plan.rebuilt.tip}))
        await _move_branch(services, git, board, plan.old, plan.rebuilt.tip)
    with services.journal.write() as tx:
        _record(tx, tx.boards.get(id), plan)
    await notice_base_moves(services, board.project)


def _record(tx: Transaction, board: BoardRecord, plan: TakeOut) -> None:
    if plan.rebuilt:
        for work in plan.cut:
            if tx.works.get(work.id).is_leaving:
                take_off(tx, work.id)
        for work in tx.works.all(board=tuple(b.id for b in tx.boards.all(project=board.project, base=board.base))):
            if work.state == "merged" and (commit := plan.rebuilt.moved.get(work.merged_as or "")):
                works.restore(tx, work, commit)
        text = f"{board.base} is rebuilt without {titles(work.definition for work in plan.cut)}"
        emit(tx, about_board(board), "board.rebuilt", f"{text}; its old tip is kept as {KEPT}{plan.old[:12]}")
    if reverted := plan.reverted:
        merges = tx.events.all(run=tuple(str(work.run) for work in reverted), kind="pr.merged")
        place = {event.run: event.seq for event in merges}
        latest_first = sorted(reverted, key=lambda work: (place.get(work.run, 0), work.id), reverse=True)
        wish, title = Sorting(reverts=tuple(w.id for w in latest_first)), titles(w.definition for w in reverted)
        sorting.add_errand(tx, board, "revert", f"Revert {title}", reverted[0].definition.plan, wish)
    tx.boards.update(board.id, taking_out=False, due=True, round=board.round + 1)


async def _move_branch(services: Services, git: Git, board: BoardRecord, old: str, new: str) -> None:
    branch, later = board.base, "laneherd tries again by itself"
    if not board.hosted:
        if obstacle := await put_back(git, branch, old, new):
            raise Refusal(f"{branch} cannot be rebuilt yet. {obstacle}", f"commit or stash what is yours; {later}")
        return
    # The owner's copy would push the dropped commits back.
    if (own := await git.branch_head(branch)) and await git.is_ancestor(own, old):
        await put_back(git, branch, own, new)
    remote = (await connect(services, board.project)).remote
    if not await remote.push(branch, new, old):
        raise Refusal(f"someone has just pushed to {branch}", later)
    await remote.fetch_base(branch)


async def _give_branch_back(services: Services, git: Git, work: WorkRecord) -> None:
    """It was deleted after the merge."""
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
    """The pull request of an integration branch from which everything has been dropped."""
    with services.journal.read() as tx:
        pulls = [each for each in tx.pulls.all(project=board.project, state="open") if each.shown.branch == board.base]
    for pull in pulls:
        if not (pull.work or pull.shown.from_fork) and pull.shown.base == board.target:
            await (await connect(services, board.project)).host.close(pull.number)
