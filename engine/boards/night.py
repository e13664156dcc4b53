"""A board under `start --night`: what it leaves out, and when it gives up what is stuck."""

from collections.abc import Callable, Sequence, Set

from ...core.inbox.night import handling_of
from ...core.scheduling.night import Pause, has_stalled, out_of_reach
from ...core.scheduling.work import PhaseRef, Work
from ...core.text import one_line
from ...journal import budgets, hosts, nights, orders, runs
from ...journal.boards import rows_of
from ...journal.db.conditions import other_than
from ...journal.db.transaction import Transaction
from ...journal.records.boards import BoardRecord, WorkRecord
from ...journal.records.inbox import RequestRecord
from ...journal.records.runs import LIVE, RunRecord
from ...journal.work_status import status_of
from ..merge.outside_work import under_way
from ..services import Services
from .gates import closed_gates

_PROGRESS = ("lane.started", "lane.progress", "agent.finished", "pr.merged", "lane.failed")
_PUT_BY_A_RUN = ("ask", "dialog", "screen", "writes", "step", "unchanged", "plan", "pipeline")


def begin_night(tx: Transaction, board: BoardRecord) -> None:
    """Settles what its lanes have asked so far. An earlier landing makes way."""
    for run in tx.runs.all(project=board.project, state=LIVE):
        if (night := nights.night_of(tx, run)) and night.id == board.id:
            for request in tx.requests.all(run=run.id, topic=_PUT_BY_A_RUN, state="open"):
                nights.settle(tx, request)
    for landing in under_way(tx, board.project, board.base):
        if not (run := tx.runs.get(str(landing.run))).cancels:
            orders.cancel(tx, run, f"a night goes on with {board.base}, and asks anew when it ends", now=True)


def left_out(
    tx: Transaction, board: BoardRecord, unmerged: Sequence[Work], merged: Set[PhaseRef],
    plans_first: Callable[[Work], bool], *, is_starting: bool = False,
) -> dict[str, str]:  # fmt: skip
    """By key, why each of these rows is not built tonight. A `start` tries again what has failed."""
    known, given_up = {work.key: work for work in rows_of(tx, board.id)}, dict[str, str]()
    for row in unmerged:
        work = known.get(row.key)
        if work and work.state == "started":
            if is_starting and (request := _needs_the_owner(tx, work)):
                given_up[row.key] = f"only you can settle its request {request.id}"
        elif work and work.state != "waiting" and not is_starting:
            given_up[row.key] = str(work.reason)
        elif gates := closed_gates(tx, work, row):
            given_up[row.key] = f'its gate "{one_line(gates[0], 100)}" is closed'
        elif plans_first(row):
            given_up[row.key] = "its plan needs your approval"
    others = tx.boards.find(project=board.project, state="running", id=other_than(board.id))
    return out_of_reach(unmerged, given_up, None if others else merged)


def give_up_stalled(services: Services, tx: Transaction, board: BoardRecord) -> str | None:
    """Sets its runs aside once none is worth waiting for. Returns why no more rows begin, if that is so."""
    record = tx.budgets.find(id=(id := budgets.of_board(board.id)))
    spent, live = budgets.why_spent(tx, id, for_a_turn=True), tx.runs.all(board=board.id, state=LIVE)
    if any(run.state == "running" and not hosts.is_lost(tx, run.host) for run in live):
        return spent
    pauses, progress = [_pause(tx, run) for run in live], _progress(tx, board, live)
    progress += services.sleep_log.since(progress)
    until = progress if spent else record and record.until
    # Without a run, its rows wait for another board.
    if not has_stalled(pauses or [Pause("time")], tx.now, progress, until):
        return spent
    for run in live:
        _, why = status_of(tx, board, tx.works.get(run.work))
        reason = f"the night could wait no longer. Its last state: {one_line(str(why), 300)}"
        if hosts.is_lost(tx, run.host):
            runs.end_run(tx, run.id, "cancelled", reason)
        else:
            nights.set_aside(tx, run, reason, even_its_finally=True)
    return spent or (None if live else "nothing has moved for hours")


def _pause(tx: Transaction, run: RunRecord) -> Pause:
    held = tx.merges.find(run=run.id, state="held")
    if hosts.is_lost(tx, run.host):
        return Pause("person")
    if run.paused or run.reason.has("agent_held") or run.reason.has("jobs"):
        return Pause("time")
    if backs := [each.data["back"] for each in (run.reason, *run.reason.parts) if each.code == "provider"]:
        return Pause("time", min(backs)) if all(backs) else Pause("person")
    if (held.reason if held else run.reason).has("forge_down"):
        return Pause("landing")
    return Pause("person" if run.state == "parked" or held or tx.requests.find(run=run.id, state="open") else "landing")


def _progress(tx: Transaction, board: BoardRecord, live: Sequence[RunRecord]) -> float:
    events, proof = tx.events.newest(1, board=board.id, kind=_PROGRESS), tx.runs.find(id=board.proof or "")
    jobs = tx.long_jobs.all(run=tuple(run.id for run in live), state="running")
    times = [board.night, proof and proof.ended, *(event.time for event in events), *(job.moved for job in jobs)]
    return max(filter(None, times))


def _needs_the_owner(tx: Transaction, work: WorkRecord) -> RequestRecord | None:
    """An open request that a night can only answer by setting the work aside."""
    asked = tx.requests.all(work=work.id, topic=_PUT_BY_A_RUN, state="open")
    return next(
        (each for each in asked if each.topic != "step" and handling_of(each.kind, each.topic) == "set aside"), None
    )
