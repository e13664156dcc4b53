"""The state of boards and lanes, from the journal alone."""

from collections.abc import Generator
from contextlib import contextmanager

from ...core.pipelines.pipeline import ROOT
from ...core.text import one_line
from ...engine.lanes.dev_server import PORT_TAKEN
from ...engine.steps.lane import STOPPED
from ...journal import hosts
from ...journal.db.conditions import IS_SET
from ...journal.db.transaction import Transaction
from ...journal.records.boards import BoardRecord, LaneRecord, WorkRecord
from ...journal.rows import rows_of
from ...journal.runs import PAUSED
from .agents import AgentView
from .forge import PullView
from .status import BoardView, LaneState, LaneView, RowView


def board_view(tx: Transaction, board: BoardRecord, ui_url: str) -> BoardView:
    rows = rows_of(tx, board.id)
    by_lane: dict[int | None, list[WorkRecord]] = {}
    for work in rows:
        by_lane.setdefault(work.lane, []).append(work)
    with _read_ahead(tx, board, rows):
        lanes = [_lane_view(tx, board, tx.lanes.get(id), works, ui_url) for id, works in by_lane.items()]
    return BoardView(
        **board.model_dump(include={"name", "path", "base", "state"}),
        project=tx.projects.get(board.project).name,
        reason=_board_reason(tx, board),
        merged=sum(work.state == "merged" for work in rows),
        total=len(rows),
        lanes=lanes,
    )


@contextmanager
def _read_ahead(tx: Transaction, board: BoardRecord, rows: list[WorkRecord]) -> Generator[None]:
    """A dozen queries for the board, and not for each lane."""
    works, lanes, runs = [w.id for w in rows], [w.lane or 0 for w in rows], [w.run or "" for w in rows]
    with (
        tx.works.known("id", works, rows),
        tx.lanes.held("id", lanes),
        tx.runs.held("id", runs),
        tx.requests.held("work", works, state="open"),
        tx.requests.held("run", runs, state="open"),
        tx.merges.held("run", runs, state="held"),
        tx.memos.held("run", runs, key=f"{ROOT}#{PORT_TAKEN}"),
        tx.events.held("run", runs, board=board.id, kind="lane.progress"),
        tx.agents.held("lane", lanes),
        tx.messages.held("agent", [a.id for lane in lanes for a in tx.agents.all(lane=lane)], state="queued"),
        tx.pulls.held("work", works),
        tx.probes.held("work", works, kind="preview"),
    ):
        yield


def _board_reason(tx: Transaction, board: BoardRecord) -> str:
    if board.state == "running" and hosts.is_lost(tx, host := tx.projects.get(board.project).host):
        return f"its scheduling host {host} is lost; laneherd worker --schedule takes over"
    if board.problem:
        if tx.backlogs.find(unreachable=IS_SET, id=board.id):
            return f"waits, and tries again by itself: {board.problem}"
        return f"no more work starts until this is put right: {board.problem}"
    if spent := tx.requests.find(board=board.id, run=None, topic="budget", state="open"):
        return f"request {spent.id}: {spent.text}"
    if board.hold and board.state != "done":
        landing = tx.works.find(board=board.id, lane=None, state="started")
        return f"the plan: {board.hold}" + (f" ({_state(tx, board, landing)[1]})" if landing else "")
    return {"stopped": STOPPED, "failed": "laneherd start tries again what is not merged"}.get(board.state, "")


def _lane_view(tx: Transaction, board: BoardRecord, lane: LaneRecord, works: list[WorkRecord], ui_url: str) -> LaneView:
    rows: list[RowView] = []
    for work in works:
        state, reason = _state(tx, board, work)
        flow_run = tx.runs.get(work.run).flow_run if work.run else None
        url = flow_run and f"{ui_url}/runs/flow-run/{flow_run}"
        row = work.definition
        rows.append(
            RowView(
                work=row.title,
                **row.model_dump(include={"plan", "phases", "ticket"}),
                state=state,
                reason=reason,
                run=work.run,
                ready=work.ready and work.state == "waiting" and board.state == "running",
                url=url,
            )
        )
    open_rows = [pair for pair in zip(works, rows, strict=True) if pair[1].state != "done"]
    work, current = min(open_rows, key=lambda pair: pair[0].state == "waiting", default=(works[-1], rows[-1]))
    agents = sorted(tx.agents.all(lane=lane.id), key=lambda agent: (agent.step is not None, agent.run == work.run))
    held = next((f"a person has the agent {agent.name}" for agent in agents if agent.held), "")
    run = tx.runs.find(id=work.run or "", paused=True, ended=None, archived=False)
    paused = "" if run is None else PAUSED if run.state == "paused" else "it pauses after this step"
    taken = (
        lane.dev is None and current.state != "done" and tx.memos.find(run=work.run or "", key=f"{ROOT}#{PORT_TAKEN}")
    )
    remarks = [current.reason, held if held not in current.reason else "", paused]
    remarks += [f"no dev server, since the port {lane.port} is taken"] if taken else []
    named = {PAUSED: f"paused; laneherd resume {lane.name} goes on"}
    return LaneView(
        name=lane.name,
        state=current.state,
        reason="; ".join(named.get(each, each) for each in dict.fromkeys([*remarks, lane.note]) if each),
        work=current.work,
        branch=work.branch,
        worktree=lane.worktree,
        host=hosts.public_name(lane.host) if work.run or hosts.is_bound(lane, work) else None,
        port=lane.port,
        serving=lane.dev is not None,
        agent=AgentView.of(tx, agents[-1]) if agents else None,
        pull_request=PullView.of(tx, pull) if (pull := tx.pulls.find(work=work.id)) else None,
        rows=rows,
    )


def _state(tx: Transaction, board: BoardRecord, work: WorkRecord) -> tuple[LaneState, str]:
    if request := tx.requests.find(work=work.id, state="open"):
        return "blocked", f"waits for request {request.id} ({request.kind}): {one_line(request.gist, 120)}"
    run = tx.runs.find(id=work.run or "", ended=None)
    if run is None:
        if work.state == "waiting":
            return "waiting", STOPPED if board.state == "stopped" else work.reason or "waits to be scheduled"
        return "done" if work.state == "merged" else "failed", one_line(work.reason, 400)
    if hosts.is_lost(tx, run.host) and not tx.merges.find(run=run.id, state="queued"):
        way_on = f"laneherd lane move {work.definition.lane}" if work.lane else "laneherd worker --schedule"
        return "parked", f"its host {run.host} is lost; {way_on} goes on elsewhere"
    if run.state in ("parked", "paused"):
        return "parked", one_line(run.reason, 400)
    if work.state == "merged":
        return "merging", f"{work.reason}, and {run.reason if run.state == 'waiting' else 'tidying up'}"
    if held := tx.merges.find(run=run.id, state="held"):
        return "parked" if held.reason == STOPPED else "waiting", one_line(held.reason or "", 400)
    state = run.activity if run.state == "running" or run.activity == "merging" else "waiting"
    reports = tx.events.all(board=board.id, run=run.id, kind="lane.progress") if state == "working" else []
    return state, run.reason + (f": {one_line(reports[-1].text, 100)}" if reports else "")
