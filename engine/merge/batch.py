"""Taking a batch from its test to its merge: all at once on the local forge, and one by one on a hosted one."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import TypeVar

from ...core.checks.result import Check, describe_red, red_of
from ...core.merge.batch import Land, Probe, RedBase, after_landing, next_move
from ...core.merge.gate import RED_BASE, UNREADY, Hold, check_failure
from ...core.pipelines.outcomes import Failure
from ..lanes.blame import answers_for_all
from ..lanes.commands import forget_failures
from ..lanes.passed import names_its_work
from .landing import land
from .line_up import BATCHED, Placed, line_up
from .probes import run_alone, run_on_base, run_together, stages_of, under_test

T = TypeVar("T")
Results = dict[int, Sequence[Check]]
"""By position."""


async def merge_batch(batch: Sequence[Placed], starts_over: Callable[[], bool] | None = None) -> Placed | None:
    """Returns the piece that is suspected of a failure. What is neither merged nor settled stays queued.

    The first test is given up as soon as `starts_over`.
    """
    if len(batch) == 1:
        await _merge_alone(batch[0], starts_over)
        return None
    if batch[0].pull.hosted:
        return await _merge_one_by_one(batch)
    async with batch[-1].piece.settling_errors(is_shared=True):
        stages = await stages_of(batch)
        if not any(map(names_its_work, (stages.checks | stages.acceptance).values())):
            return await _bisect(batch, starts_over)
        for each in batch:
            each.piece.goes_alone = True
    return None


async def judge(suspect: Placed) -> None:
    """By its own commands, and with the second run that shows a flake."""
    piece = suspect.piece
    piece.goes_alone = True
    if (failure := check_failure((), await run_alone(suspect) or ())) and not piece.has_old_config():
        await piece.settle(Hold(hold) if (hold := piece.hold()) else failure)


@asynccontextmanager
async def side_by_side(jobs: Iterable[Awaitable[T]]) -> AsyncGenerator[list[asyncio.Future[T]]]:
    """None outlives the block, and neither does one that is added to the list."""
    tasks: list[asyncio.Future[T]] = [asyncio.ensure_future(job) for job in jobs]
    try:
        yield tasks
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _merge_alone(placed: Placed, is_superseded: Callable[[], bool] | None = None) -> bool:
    with under_test([placed], is_superseded):
        checks = await run_alone(placed)
    return checks is not None and await land([placed], checks) is not None


async def _bisect(batch: Sequence[Placed], starts_over: Callable[[], bool] | None) -> Placed | None:
    results = Results()

    def is_superseded() -> bool:
        with batch[0].piece.read() as tx:
            queued = tx.merges.values("id", id=tuple(each.piece.entry.id for each in batch), state="queued")
        return len(queued) < len(batch) or bool(starts_over and not results and starts_over())

    while batch:
        move = next_move(len(batch), results, batch[0].piece.config.lanes.max_commands)
        if isinstance(move, Probe):
            with under_test(batch, is_superseded):
                is_complete = await _probe(batch, move.positions, results)
            if not is_complete:
                return None
        elif isinstance(move, Land):
            if (tip := await land(batch[: move.count], results[move.count])) is None:
                return None
            batch, results = [*batch[move.count :]], after_landing(results, move.count)
            if batch:
                batch[0] = replace(batch[0], inspection=replace(batch[0].inspection, base_tip=tip))
        else:
            return await _blame(batch, results)
    return None


async def _probe(batch: Sequence[Placed], positions: Sequence[int], results: Results) -> bool:
    """False if one did not get to its end. The base is tried by a piece whose own test is over."""
    first_red = min(filter(None, results), default=0)
    jobs = [
        run_together(batch[:position]) if position else run_on_base(batch[:first_red], red_of(results[first_red]))
        for position in positions
    ]
    async with side_by_side(jobs) as tasks:
        found = await asyncio.gather(*tasks)
    results |= {position: checks for position, checks in zip(positions, found, strict=True) if checks is not None}
    return None not in found


async def _blame(batch: Sequence[Placed], results: Results) -> Placed | None:
    """Those that fail as the base does go back to wait for it, unless it is theirs to mend."""
    move, suspect = next_move(len(batch), results, 1), batch[0]
    if not isinstance(move, RedBase):
        return suspect
    red = red_of(results[0])
    # Work that stands on these is held for them, and is then tested on the same trees again.
    for each in batch:
        forget_failures(each.piece)
    for piece in (each.piece for each in batch[: move.count] if not each.piece.layers):
        async with piece.settling_errors():
            if await answers_for_all(piece, suspect.inspection.base_tip):
                piece.goes_alone = True
                continue
            with piece.write() as tx:
                tx.works.update(piece.entry.work, red=tuple(red))
            await piece.settle(Failure(kind=RED_BASE, message=describe_red(red)))
    return None


async def _merge_one_by_one(batch: Sequence[Placed]) -> Placed | None:
    """Each tree will be the base branch's tip, so each is tested, ahead of its turn."""
    first, is_over = batch[0].piece, False
    slots = asyncio.Semaphore(first.config.lanes.max_commands)

    async def test(position: int) -> tuple[Check, ...] | None:
        async with slots:
            batch[position - 1].piece.note(BATCHED, True)
            return None if is_over else await run_together(batch[:position])

    with under_test(batch, lambda: is_over):
        async with side_by_side(map(test, range(1, len(batch) + 1))) as tests:
            merged, checks = 0, None
            for placed, its_test in zip(batch, tests, strict=True):
                if (checks := await its_test) is None or red_of(checks):
                    break
                # On the base as it really is. Nothing runs again if that gives the same tree.
                again = await line_up([placed.piece], 1)
                if not (again and await _merge_alone(again[0])):
                    break
                merged += 1
            is_over = not (merged < len(batch) and _comes_back(batch[merged]))
            await asyncio.gather(*tests)
    if not red_of(checks or ()):
        return None
    if merged:
        return batch[merged]
    results: Results = {1: checks or ()}
    if not await _probe(batch, [0], results):
        return None
    if isinstance(next_move(len(batch), results, 1), RedBase) and red_of(top := await run_together(batch) or ()):
        results[len(batch)] = top
    return await _blame(batch, results)


def _comes_back(placed: Placed) -> bool:
    """Once its lane has caught up with the forge, with the same change. The trees behind it are then still wanted."""
    with placed.piece.read() as tx:
        failure = tx.merges.get(placed.piece.entry.id).failure
    return failure is not None and failure.kind == UNREADY
