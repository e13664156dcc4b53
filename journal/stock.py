"""Runs on stock Prefect workers. No engine executes one, so the journal has to show whether anybody does.

Its process holds a lease and takes it anew every few seconds. The epoch counts that, and no clocks have to agree.
"""

from ..core.errors import Refusal
from ..core.pipelines.outcomes import Waiting
from ..core.reasons import Reason
from . import leases, orders, runs
from .db.conditions import starts_with
from .db.transaction import Transaction
from .due import wake_run
from .events import about_run, emit
from .hosts import scheduled_here
from .records.runs import LIVE, RunRecord

STOCK = "stock:"
"""Begins the `host` of such a run."""


def renew_lease(tx: Transaction, id: str) -> leases.Lease:
    if tx.runs.get(id).reason.code == "deserted":
        wake_run(tx, id)
    return leases.take(tx, STOCK + id, STOCK + id)


def release_lease(tx: Transaction, id: str) -> None:
    leases.release(tx, STOCK + id)


def lease_epoch(tx: Transaction, id: str) -> int | None:
    """None when its process has said that it is gone."""
    held = tx.leases.find(name=STOCK + id)
    return held.epoch if held and held.holder else None


def on_stock_workers(tx: Transaction) -> list[str]:
    """The live runs of the projects that this host schedules."""
    return [id for (id,) in tx.runs.values("id", state=LIVE, host=starts_with(STOCK), project=scheduled_here(tx))]


def take_up(tx: Transaction, run: RunRecord) -> None:
    """Its flow run is retried, perhaps by another worker."""
    if run.state == "failed":
        run = orders.retry(tx, run)
    if run.ended is not None or run.host == tx.here:
        return
    started = {step.key for step in tx.steps.all(run=run.id, state="started", is_leaf=True)}
    # Only the files of that worker tell whether a program has had its effect.
    if any(child.key.partition("#")[0] in started for child in tx.children.all(run=run.id)):
        raise Refusal(
            f"the run {run.id} was in the middle of a step on {run.host}",
            f"retry its flow run there, or: laneherd cancel {run.id}",
        )
    tx.runs.update(run.id, host=tx.here)


def handle_no_worker(tx: Transaction, id: str) -> None:
    """Nobody executes it. A cancel ends it without its `finally`, and otherwise it waits for a retry."""
    run = tx.runs.get(id)
    if run.ended is not None:
        return
    if run.cancels:
        why = tx.memos.all(run=id, key=f"cancel/{run.cancels}")[0].value
        runs.end_run(tx, id, "cancelled", f"{why}; no stock worker was there to stop its programs or run its finally")
    elif run.state != "paused" and (run.state, run.reason.code) != ("parked", "deserted"):
        reason = Reason.of("deserted")
        runs.rest(tx, id, Waiting(reason, parked=True), run.wakes)
        about, text = about_run(tx, run), f"{run.name} ({id}): {reason}"
        once = f"deserted/{tx.leases.get(STOCK + id).epoch}"
        runs.remember(tx, id, once, lambda: emit(tx, about, "run.parked", text, wakes=True))
