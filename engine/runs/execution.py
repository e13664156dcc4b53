"""Executing a run until it ends or has to wait."""

import shutil
from contextlib import suppress
from pathlib import Path

from ...adapters.process.children import Child
from ...core.pipelines.failure_causes import what_failed
from ...core.pipelines.outcomes import Failed, Interrupted, Waiting
from ...core.pipelines.pipeline import ROOT
from ...core.reasons import Reason
from ...journal import leases, runs, works
from ...journal.records.runs import RunRecord
from ..agents.reviewer import discard_reviews
from ..agents.takeover import tidy_agents
from ..lanes.agent_worktrees import tidy_worktrees
from ..lanes.checkout_pool import discard_test_merge
from ..lanes.proof_worktree import discard_proof
from ..lanes.teardown import after_the_end
from ..services import Services
from .frame import Frame, Perform
from .interpreter import run_pipeline
from .recovery import ask_about_unmerged_work


async def execute(services: Services, id: str, perform: Perform) -> RunRecord:
    """Returns the run as it is left."""
    with services.journal.write() as tx:
        is_due = tx.runs.find(id=id, state="running", host=tx.here)
        lease = leases.take(tx, f"run:{id}", f"{id}/execution") if is_due else None
    if lease:
        with suppress(leases.Fenced):
            while not await _go_on(services, id, lease, perform):
                pass
    return await _clean_up(services, id)


async def _go_on(services: Services, id: str, lease: leases.Lease, perform: Perform) -> bool:
    """False when the run was woken while it went to sleep."""
    with services.journal.read() as tx:
        run, definition = tx.runs.get(id), runs.definition_of(tx, id)
        # It has no lane, and is tried again by naming it again.
        is_named = tx.works.find(id=run.work or 0, outside="named") is not None
    frame = Frame(services, lease, run, definition, perform, run.inputs, is_handled=is_named)
    try:
        outputs = await run_pipeline(definition.pipeline, ROOT, frame)
        with services.journal.read() as tx:
            is_unmerged = tx.works.find(id=run.work or 0, state="started", outside=None) is not None
        if is_unmerged:
            ask_about_unmerged_work(frame)
    except Waiting as waiting:
        with services.journal.write(lease) as tx:
            return runs.rest(tx, id, waiting, run.wakes)
    except Failed as error:
        with services.journal.write(lease) as tx:
            tx.runs.update(id, origins=error.failure.origins)
            what = what_failed(error.failure, pipeline=definition.pipeline)
            runs.end_run(tx, id, "failed", f"{what}: {error.failure.message}")
    except Interrupted as stop:
        with services.journal.write(lease) as tx:
            runs.end_run(tx, id, "abandoned" if stop.kind == "abandoned" else "cancelled", stop.reason)
    else:
        with services.journal.write(lease) as tx:
            tx.runs.update(id, outputs=outputs)
            work = tx.works.find(id=run.work or 0)
            if work and work.state == "started" and is_unmerged:
                works.put_back(tx, work)
                runs.end_run(tx, id, "cancelled", "its work gets another run")
            elif work and work.state != "merged":
                runs.end_run(tx, id, "failed", Reason.of("unmerged"))
            else:
                runs.end_run(tx, id, "completed", "done")
    return True


async def _clean_up(services: Services, id: str) -> RunRecord:
    """End the children of a run that has ended. One that went wrong keeps their output, and its worktrees."""
    with services.journal.read() as tx:
        run = tx.runs.get(id)
        children = tx.children.all(run=id, host=tx.here) if run.untidy else []
    if not run.untidy or run.host != services.journal.here:
        return run
    for child in children:
        await Child(Path(child.directory)).stop()
    if run.work:
        await discard_test_merge(after_the_end(services, run))
    else:
        await discard_proof(after_the_end(services, run))
    await tidy_agents(services, run=id)
    if run.work:
        await discard_reviews(services.home, services.checkout(run.project).git, id)
    if run.state != "failed" and not run.agent:
        await tidy_worktrees(services, run)
    if run.state == "completed":
        shutil.rmtree(services.home.directory("children") / id, ignore_errors=True)
    with services.journal.write() as tx:
        return tx.runs.update(id, untidy=False)
