"""Running branches side by side. The run as a whole waits only when every one of them does."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...core.pipelines.outcomes import Failed, Interrupted, Waiting, all_waiting
from ...journal import orders, runs
from ...journal.db.conditions import under
from ...journal.db.transaction import Transaction
from .call import Call

_LOOK_EVERY = 0.1


@dataclass(frozen=True, eq=False)
class ParallelBranch:
    key: str
    run: Callable[[], Coroutine[Any, Any, None]]
    slot: str | None = None
    barrier: bool = False


async def run_branches(call: Call, branches: Sequence[ParallelBranch], width: int) -> None:
    """When one fails no further one starts, and those that have begun go to their end."""
    with call.read() as tx:
        marks = tx.memos.values("key", key=under(call.key), run=call.run.id)
    begun = {key.removesuffix("#begun") for (key,) in marks if key.endswith("#begun")}
    halted = call.recall("halted")
    unfinished = dict.fromkeys(branches)
    running: dict[asyncio.Task[None], tuple[ParallelBranch, int]] = {}
    waiting: dict[ParallelBranch, tuple[Waiting, int]] = {}
    endings: dict[ParallelBranch, Failed | Interrupted] = {}

    def wakes() -> int:
        with call.read() as tx:
            return tx.runs.get(call.run.id).wakes

    def launch(branch: ParallelBranch, wakes: int) -> None:
        running[asyncio.create_task(branch.run())] = branch, wakes

    now = wakes()
    for branch in branches:
        if branch.key in begun:
            launch(branch, now)
    patience: float | None = 0
    try:
        while True:
            ended = (await asyncio.wait(running, timeout=patience, return_when="FIRST_COMPLETED"))[0] if running else ()
            for task in ended:
                branch, seen = running.pop(task)
                try:
                    task.result()
                    del unfinished[branch]
                except Waiting as wait:
                    waiting[branch] = wait, seen
                except (Failed, Interrupted) as ending:
                    endings[branch] = ending
                    if isinstance(ending, Interrupted) and ending.kind == "abandoned":
                        call.remember("abandoned", partial(_cancel, call.run.id, ending.reason))
                    halted = halted or (isinstance(ending, Failed) and call.remember("halted", lambda _: True))
            now = wakes()
            for branch, (wait, seen) in list(waiting.items()):
                if seen != now or (wait.until is not None and wait.until <= call.now):
                    del waiting[branch]
                    launch(branch, now)
            fresh = (
                []
                if halted or endings
                else list(_startable(list(unfinished), begun, width - len(running) - len(waiting)))
            )
            with call.write() as tx:
                for branch in fresh:
                    runs.remember(tx, call.run.id, f"{branch.key}#begun", lambda: True)
            for branch in fresh:
                begun.add(branch.key)
                launch(branch, now)
            if not running:
                break
            patience = _LOOK_EVERY if waiting or any(branch.barrier for branch in fresh) else None
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
    _raise([endings[branch] for branch in branches if branch in endings], [wait for wait, _ in waiting.values()])


def _cancel(run: str, reason: str, tx: Transaction) -> None:
    orders.cancel(tx, tx.runs.get(run), reason)


def _startable(unfinished: Sequence[ParallelBranch], begun: set[str], room: int) -> Iterator[ParallelBranch]:
    taken: set[str | None] = {branch.slot for branch in unfinished if branch.key in begun}
    for index, branch in enumerate(unfinished):
        if branch.key in begun:
            continue
        if room <= 0 or (branch.barrier and index > 0):
            return
        if branch.slot is None or branch.slot not in taken:
            room -= 1
            yield branch
        # What follows a barrier starts at the next look, and so after it.
        if branch.barrier:
            return
        taken.add(branch.slot)


def _raise(endings: Sequence[Failed | Interrupted], waits: Sequence[Waiting]) -> None:
    for ending in endings:
        if isinstance(ending, Interrupted) and not any(wait.closing for wait in waits):
            raise ending
    if waits:
        raise all_waiting(waits)
    if failures := [ending.failure for ending in endings if isinstance(ending, Failed)]:
        origins = tuple(origin for failure in failures for origin in failure.origins)
        raise Failed(failures[0].model_copy(update={"origins": origins}))
