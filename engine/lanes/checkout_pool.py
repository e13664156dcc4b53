"""The clean checkouts in which trees are tested: one for each command slot, kept while the project has work."""

import os
from collections.abc import AsyncGenerator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from ...adapters.git.worktrees import OwnWorktree
from ...adapters.project.reused_checkout import CheckoutOrder, ReusedCheckout
from ...core.hashes import short_hash
from ...journal import hosts, runs
from ...journal.db.conditions import starts_with
from ...journal.db.transaction import Transaction
from ...journal.records.runs import LIVE
from ..services import Services
from ..steps.call import Call
from ..steps.lane import Lane
from ..steps.programs import stop_children
from .command_slots import command_slot, is_taken
from .passed import Trial
from .teardown import after_the_end, discard_scratch, tear_down_scratch


@dataclass(frozen=True)
class Loan:
    checkout: ReusedCheckout
    commit: str
    """The one that is checked out. A test merge that is made again has the same tree, and another id."""
    key: str
    """Names what runs there. Where a step has lost its checkout, nothing that ran in that one counts."""


@asynccontextmanager
async def clean_checkout(
    lane: Lane, purpose: str, trial: Trial, commit: str, installs: Sequence[str]
) -> AsyncGenerator[Loan]:
    """With a command slot. Entered again for the same `purpose`, a step finds the checkout as it has left it."""
    slot, key = lane.recall(memo := f"{purpose}/checkout") or (None, None)
    is_strangers = _is_strangers(lane)
    async with command_slot(lane, slot) as slot:
        own = _of_its_own(lane)
        paths = [own] if is_strangers else _pool(lane.services, lane.run.project, slot)
        found = (ReusedCheckout(lane.worktree_at(path)) for path in paths)
        checkout = next((each for each in found if _is_lent_as(each, key)), None)
        if checkout is None:
            # Those that still run test a merge with a base that has moved on while the engine was down.
            await stop_children(lane)
            lane.note(memo, (slot, key := os.urandom(6).hex()))
            # A second try, or one on the base, is to owe nothing to an earlier install.
            setup = key if trial.reason else trial.setup
            order = CheckoutOrder(
                user=key, run=lane.run.id, commit=commit, sandbox=trial.sandbox, setup=setup, installs=installs
            )
            # A new name, so that nothing which still runs in the old one can reach it.
            new = own if is_strangers else own.with_name(f"{_stem(lane.run.project)}-{slot}-{key[:6]}")
            checkout = await _switch_or_create(lane, order, paths, new)
        yield Loan(checkout, use.order.commit if (use := checkout.use) else commit, str(key))
        if is_strangers:
            await discard_scratch(lane, checkout.worktree)
        else:
            await tear_down_scratch(lane, checkout.worktree)
            checkout.release()


async def discard_test_merge(call: Call) -> None:
    """What the run has left unfinished, and the whole pool if no more work is to come."""
    await discard_scratch(call, OwnWorktree(call.checkout.git, _of_its_own(call)))
    await _tidy_pool(
        call.services, call.run.project, call.run.id, awaits_work=call.run.host == call.services.journal.here
    )


async def discard_idle_pools(services: Services) -> None:
    """Those that were kept for work which has not begun since."""
    with services.journal.read() as tx:
        projects = hosts.projects_here(tx)
    for project in projects:
        await _tidy_pool(services, project.id, None, awaits_work=False)


async def _switch_or_create(lane: Lane, order: CheckoutOrder, paths: Sequence[Path], new: Path) -> ReusedCheckout:
    for path in paths:
        if await (checkout := ReusedCheckout(lane.worktree_at(path))).switch(order, lane.config.lanes.copied):
            return checkout
        await _discard(lane.services, lane.run.project, path)
    await (checkout := ReusedCheckout(lane.worktree_at(new))).create(order, lane.config.lanes.copied)
    return checkout


async def _tidy_pool(services: Services, project: str, run: str | None, *, awaits_work: bool) -> None:
    # Runs end together, and a checkout that one is removing must not be written to or torn down by another.
    async with services.checkout_lock(f"pool-{project}"):
        for path in _pool(services, project):
            checkout = ReusedCheckout(OwnWorktree(services.checkout(project).git, path))
            with services.journal.read() as tx:
                if is_taken(tx, project, int(path.name.split("-")[1])):
                    continue
                is_wanted = _has_work(tx, project, awaits_work)
            use = checkout.use
            if not (is_wanted and use and (use.is_free or use.order.run != run)):
                # Before anything is awaited, so that whoever takes the slot next makes another.
                checkout.withdraw()
                await _discard(services, project, path)


async def _discard(services: Services, project: str, path: Path) -> None:
    """A teardown that is still owed runs as part of the run that has installed."""
    worktree = OwnWorktree(services.checkout(project).git, path)
    use = ReusedCheckout(worktree).use
    with services.journal.read() as tx:
        run = tx.runs.find(id=use.order.run) if use and not use.is_free else None
    await (discard_scratch(after_the_end(services, run), worktree) if run else worktree.discard())


def _has_work(tx: Transaction, project: str, awaits_work: bool) -> bool:
    if any(work for (work,) in tx.runs.values("work", project=project, host=tx.here, state=LIVE)):
        return True
    boards = tuple(id for (id,) in tx.boards.values("id", project=project, state="running")) if awaits_work else ()
    return bool(boards and tx.works.find(board=boards, state="waiting"))


def _is_lent_as(checkout: ReusedCheckout, key: str | None) -> bool:
    use = checkout.use
    return bool(use and use.order.user == key and use.settings and not use.is_free)


def _is_strangers(lane: Lane) -> bool:
    """Such code gets no checkout that another has had, and leaves none."""
    with lane.read() as tx:
        return any(memo.value for memo in tx.memos.all(key=starts_with(runs.STRANGERS), run=lane.run.id))


def _of_its_own(call: Call) -> Path:
    return call.services.home.directory("test-merges") / call.run.id


def _pool(services: Services, project: str, slot: int | None = None) -> list[Path]:
    pattern = f"{_stem(project)}-{'*' if slot is None else slot}-*"
    return sorted(services.home.directory("test-merges").glob(pattern))


def _stem(project: str) -> str:
    return short_hash(project, 8)
