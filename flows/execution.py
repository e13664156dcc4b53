"""Executing a run until it ends or has to wait, and cancelling one."""

import shutil
from contextlib import suppress
from pathlib import Path

from ..adapters.children import Child
from ..core.outcomes import Abandoned, Failed, Waiting
from ..journal import leases, runs
from ..journal.records import RunRecord
from ..tasks.commands import discard_test_merge
from ..tasks.services import Services
from .interpreter import Interpreter
from .leaf import Perform


async def execute(services: Services, id: str, perform: Perform) -> RunRecord:
    """Returns the run as it is left."""
    with services.journal.write() as tx:
        run = tx.runs.get(id)
        lease = leases.take(tx, f"run:{id}", f"{id}/execution") if run.state == "running" else None
    if lease:
        with suppress(leases.Fenced):
            while not await _go_on(Interpreter(services, lease, run, perform)):
                pass
    return await _clean_up(services, id)


async def cancel(services: Services, id: str, reason: str) -> None:
    with services.journal.write() as tx:
        runs.end_run(tx, id, "cancelled", reason)
    await _clean_up(services, id)


async def _go_on(interpreter: Interpreter) -> bool:
    """False when the run was woken just as it went to sleep."""
    journal, lease, id = interpreter.services.journal, interpreter.lease, interpreter.run.id
    with journal.write(lease) as tx:
        tx.runs.update(id, woken=False)
    ending: tuple[runs.Ending, str] = "completed", "done"
    try:
        await interpreter.interpret()
    except Waiting as waiting:
        with journal.write(lease) as tx:
            return runs.rest(tx, id, waiting)
    except Failed as error:
        ending = "failed", f"{error.failure.step} failed: {error.failure.message}"
    except Abandoned as abandoned:
        ending = "abandoned", str(abandoned)
    with journal.write(lease) as tx:
        runs.end_run(tx, id, *ending)
    return True


async def _clean_up(services: Services, id: str) -> RunRecord:
    """End the children of a run that has ended. The output of one that went wrong stays on disk."""
    with services.journal.read() as tx:
        run, children = tx.runs.get(id), tx.children.all(run=id)
    if run.ended is None or not run.woken:
        return run
    for child in children:
        await Child(Path(child.directory)).stop()
    await discard_test_merge(services.home, services.checkout(run.project).git, id)
    if run.state == "completed":
        shutil.rmtree(services.home.directory("children") / id, ignore_errors=True)
    with services.journal.write() as tx:
        return tx.runs.update(id, woken=False)
