"""The integration branch of `start --into` and `start --night`."""

from ...adapters.git.fast_forward import advance
from ...core.errors import Refusal
from ...core.forge.branch_names import unused_branch
from ...core.forge.pulls import Site, base_ref
from ...core.text import one_line
from ...journal import budgets
from ...journal.db.conditions import IS_SET, at_least, other_than
from ...journal.integration_branches import is_integration_branch, last_landing
from ...journal.records.boards import BoardRecord
from ...journal.tickets import day
from ..services import Services
from ..steps.forge_access import connect


async def starting_ref(
    services: Services, project: str, site: Site | None, into: str, target: str, by_owner: bool
) -> str:
    """What the integration branch holds, or will once it is made. Nothing is changed yet."""
    if site and site.fork:
        raise Refusal(
            f"--into and --night need a branch of their own in {site.repo}, and lanes push only to your fork",
            f"leave them out, or set `forge: {{repo: {site.fork}}}` to merge into your fork",
        )
    git = services.checkout(project).git
    valid = await git.run("check-ref-format", f"refs/heads/{into}", ok=None)
    if valid.returncode or into.startswith(("-", "refs/")) or into in ("HEAD", target):
        why = "it is the base branch" if into == target else "git takes no such name"
        raise Refusal(f'--into cannot be "{one_line(into, 80)}": {why}', "name a branch for the night, such as night")
    head = await (await connect(services, project, site)).remote.fetch(into) if site else await git.branch_head(into)
    with services.journal.read() as tx:
        if head and not (by_owner or is_integration_branch(tx, project, into)):
            raise Refusal(
                f"{into} exists, and only the owner may have work merged into it unasked", "name a new branch"
            )
    base = base_ref(target, hosted=site is not None)
    return base_ref(into, hosted=site is not None) if head and not await git.is_ancestor(head, base) else base


async def dated_branch(services: Services, project: str, site: Site | None) -> str:
    """One that nothing else has."""
    taken = [*await services.checkout(project).git.branches()]
    if site:
        taken += await (await connect(services, project, site)).remote.branches()
    with services.journal.read() as tx:
        taken += [base for (base,) in tx.boards.values("base", project=project)]
        return unused_branch(f"night-{day(tx.now)}", taken)


async def refuse_sharing_with_a_night(
    services: Services, project: str, site: Site | None, path: str, into: str, is_night: bool
) -> None:
    """A night's request tells of one board, so its branch may hold no other's work."""
    with services.journal.read() as tx:
        others = tx.boards.all(project=project, base=into, target=IS_SET, path=other_than(path))
    for other in others:
        if (is_night or other.night is not None) and await has_yet_to_land(services, other, site):
            raise Refusal(f"{other.name} has work for {into}, and a night shares no branch", "name another with --into")


async def has_yet_to_land(services: Services, board: BoardRecord, site: Site | None) -> bool:
    """Started into the base branch, such a board would build all its work again."""
    if board.target is None or board.state in ("running", "stopped"):
        return board.target is not None
    with services.journal.read() as tx:
        last = last_landing(tx, board.project, board.base)
        has_landed = last is not None and last.state == "merged"
        if board.state == "failed":
            # Unless that was the landing of its own latest start, it goes on where it was told to.
            began = tx.budgets.find(id=budgets.of_board(board.id))
            return not (has_landed and last and began and tx.runs.find(id=last.run, started=at_least(began.since)))
    if has_landed:
        return False
    if site and site.fork:
        return False
    return await starting_ref(services, board.project, site, board.base, board.target, True) == board.base_ref


async def make_branch(services: Services, project: str, site: Site | None, into: str, tip: str) -> None:
    """One that is left from an earlier night, and merged, is fast-forwarded."""
    git = services.checkout(project).git
    if site:
        remote = (await connect(services, project, site)).remote
        if (head := await remote.fetch(into)) != tip and (head is None or await git.is_ancestor(head, tip)):
            await remote.push(into, tip, head)
            await remote.fetch_base(into)
    elif (head := await git.branch_head(into)) is None:
        await git.run("branch", "--no-track", into, tip)
    elif head != tip and await git.is_ancestor(head, tip) and (obstacle := await advance(git, into, head, tip)):
        raise Refusal(obstacle, "name another branch with --into")
