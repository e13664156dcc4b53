"""Running the project's commands on the trees of a batch."""

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager

from ...core.checks.blame import symptoms_of
from ...core.checks.result import Check
from ...journal import merges
from ..lanes.acceptance import Stages, required_for, stages_for, stages_for_paths
from ..lanes.commands import note_counts, run_in_a_checkout, run_on_test_merge
from ..lanes.passed import Trial
from .line_up import Placed


async def stages_of(batch: Sequence[Placed]) -> Stages:
    """For the last one's tree: what any of them requires, or its own where each will be the base branch's tip."""
    top = batch[-1]
    piece, tree = top.piece, top.inspection.tree
    if len(batch) == 1 or top.pull.hosted:
        return await stages_for(piece, tree, top.inspection.base_tip)
    changed = sorted({path for each in batch for path in await each.changed()})
    return await stages_for_paths(piece, tree, batch[0].inspection.base_tip, changed)


async def has_passed(batch: Sequence[Placed]) -> bool:
    stages = await stages_of(batch)
    wanted = stages.checks | stages.acceptance
    trial = await Trial.of(batch[-1].piece, batch[-1].inspection.tree, stages.installs)
    return len(trial.passed(wanted)) == len(wanted)


async def run_together(batch: Sequence[Placed]) -> tuple[Check, ...] | None:
    """None if it did not get to its end. A failure here is nobody's yet."""
    top = batch[-1]
    async with top.piece.settling_errors(is_shared=True):
        stages = await stages_of(batch)
        if not (stages.checks or stages.acceptance):
            return ()
        checks = await run_in_a_checkout(top.piece, top.commit, stages, top.piece.entry.head)
        note_counts(top.piece, top.inspection.tree, checks)
        return checks
    return None


async def run_on_base(batch: Sequence[Placed], red: Sequence[Check]) -> tuple[Check, ...] | None:
    """What has failed on the batch's tree, though it may have passed here before: a service may have gone down."""
    piece, base = batch[-1].piece, batch[0].inspection.base_tip
    async with piece.settling_errors(is_shared=True):
        if (stages := (await stages_for(piece, base, base)).to_blame(red)) is None:
            return ()
        return await run_in_a_checkout(piece, base, stages, base, f"{piece.key}/{symptoms_of(red)}")
    return None


async def run_alone(placed: Placed) -> tuple[Check, ...] | None:
    """A failure is its own. With `merge.behind: ignore`, what has passed for this head is not run on a newer base."""
    piece, inspection = placed.piece, placed.inspection
    if inspection.conflicts or inspection.needs_base:
        return ()
    async with piece.settling_errors():
        work = piece.work
        if piece.config.behind == "ignore" and work.verified == piece.entry.head:
            passed = {(check.name, check.command) for check in work.checks if check.green}
            if set((await required_for(piece)).items()) <= passed:
                return work.checks
        return await run_on_test_merge(piece, placed.commit)
    return None


@contextmanager
def under_test(batch: Sequence[Placed], is_superseded: Callable[[], bool] | None) -> Generator[None]:
    """`status` says so meanwhile, and their commands are stopped as soon as `is_superseded`."""
    pieces = [each.piece for each in batch]

    def tell(is_under_way: bool) -> None:
        if len(pieces) > 1:
            with pieces[0].write() as tx:
                merges.note_batch(tx, [piece.entry for piece in pieces], is_under_way=is_under_way)

    tell(True)
    for piece in pieces:
        piece.is_superseded = is_superseded
    yield
    for piece in pieces:
        piece.is_superseded = None
    tell(False)
