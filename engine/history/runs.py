"""Prunes finished runs: their rows in the journal, and the refs that were kept for them."""

from collections.abc import AsyncIterator, Sequence
from contextlib import suppress

from ...core.errors import Refusal
from ...journal import hosts
from ...journal.db.conditions import below, starts_with, under
from ...journal.db.transaction import Transaction
from ...journal.records.runs import RunRecord
from ...journal.stock import STOCK
from ..lanes.fold import FOLDED
from ..services import Services
from .needs import StillNeeded

AT_ONCE = 20


async def prune_runs(services: Services, before: float) -> AsyncIterator[None]:
    """Yields after each transaction. A run is pruned by its own host, which has its refs and its files."""
    with services.journal.read() as tx:
        old = {"pruned": False, "ended": below(before)}
        found = tx.runs.values("ended id", host=tx.here, **old)
        found += tx.runs.values("ended id", host=starts_with(STOCK), project=hosts.scheduled_here(tx), **old)
    ids = [id for _, id in sorted(found)]
    for start in range(0, len(ids), AT_ONCE):
        with services.journal.read() as tx:
            needs, runs = StillNeeded(tx, before), tx.runs.all(id=tuple(ids[start : start + AT_ONCE]))
            with_refs = [(run, refs) for run in runs if (refs := _refs_of(tx, run)) and needs.can_go(run)]
        # First, since only the run knows of them.
        kept = set[str]()
        for run, refs in with_refs:
            if not await _delete_refs(services, run.project, refs):
                kept.add(run.id)
        with services.journal.write() as tx:
            needs = StillNeeded(tx, before)
            for id in ids[start : start + AT_ONCE]:
                if id not in kept and (run := tx.runs.find(id=id)) and needs.can_go(run):
                    _prune(tx, run)
        yield


def _refs_of(tx: Transaction, run: RunRecord) -> list[str]:
    """The commits that were folded, and the copy of a pull request's head, which the forge keeps too."""
    pulls = tx.pulls.values("number", work=run.work) if run.work and tx.works.get(run.work).outside else []
    folded = tx.memos.values("key", run=run.id, key=starts_with(FOLDED))
    return [*(ref for (ref,) in folded), *(f"refs/laneherd/pulls/{number}" for (number,) in pulls)]


async def _delete_refs(services: Services, project: str, refs: Sequence[str]) -> bool:
    """False while its repository is away."""
    with suppress(Refusal):
        orders = "".join(f"delete {ref}\n" for ref in refs)
        await services.checkout(project).git.run("update-ref", "--no-deref", "--stdin", input=orders.encode())
        return True
    return False


def _prune(tx: Transaction, run: RunRecord) -> None:
    """Its own row stays, with its agents', if the record refers to it."""
    id, agents = run.id, tuple(id for (id,) in tx.agents.values("id", run=run.id))
    for rows in (tx.steps, tx.memos, tx.children, tx.alarms, tx.merges, tx.queued):
        rows.delete(run=id)
    tx.definitions.delete(id=id)
    tx.budgets.delete(id=id)
    tx.leases.delete(name=(f"run:{id}", STOCK + id))
    tx.messages.delete(agent=agents)
    # Any other may be shared with other runs, or be counted for the key of the next.
    tx.requests.delete(run=id, key=under(id), state="withdrawn", decided_by=None)
    if run.work:
        tx.works.update(run.work, brief="")
    if _is_referred_to(tx, run):
        tx.runs.update(id, pruned=True, flow_run=None)
        return
    tx.runs.delete(id=id)
    tx.agents.delete(id=agents)
    # What a spawned agent has kept from one run to the next.
    tx.memos.delete(run=agents)
    tx.budgets.delete(id=agents)


def _is_referred_to(tx: Transaction, run: RunRecord) -> bool:
    is_latest = run.agent and tx.agents.get(run.agent).run == run.id
    return bool(
        run.work
        or tx.requests.values("id", run=run.id)
        or tx.boards.values("id", proof=run.id)
        or tx.agents.values("id", parent=run.id)
        or (is_latest and len(tx.runs.values("id", agent=run.agent)) > 1)
    )
