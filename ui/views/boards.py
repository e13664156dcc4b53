"""Boards, lanes and their rows as `status` and every other view show them, from the journal alone."""

from collections.abc import Generator
from contextlib import contextmanager

from pydantic import BaseModel

from ...core.checks.flags import Flag
from ...core.pipelines.pipeline import ROOT
from ...core.reasons import Reason
from ...core.scheduling.spending import BoardSpending
from ...core.text import one_line
from ...core.times import clock_time
from ...engine.lanes.dev_server import PORT_TAKEN
from ...journal import hosts
from ...journal.boards import rows_of
from ...journal.db.conditions import IS_SET
from ...journal.db.transaction import Transaction
from ...journal.integration_branches import last_landing
from ...journal.records.boards import BoardRecord, LaneRecord, WorkRecord
from ...journal.spending import spending_of
from ...journal.work_status import LaneState, board_state, status_of, stopped_reason
from .agents import AgentView
from .forge import PullView
from .stacks import BelowView, stands_on


class RowView(BaseModel):
    work: str
    plan: str
    phases: tuple[str, ...]
    ticket: str | None
    state: LaneState
    reason: str
    run: str | None
    url: str | None
    """Its run in Prefect's UI."""
    ready: bool
    """It waits for nothing but a free lane."""
    flags: tuple[Flag, ...]
    stands_on: list[BelowView] = []


class LaneView(BaseModel):
    name: str
    state: LaneState
    reason: str
    work: str
    branch: str | None
    worktree: str | None
    host: str | None
    """None on a single machine, and until it has one."""
    port: int
    serving: bool
    agent: AgentView | None
    pull_request: PullView | None
    flags: tuple[Flag, ...]
    rows: list[RowView]
    stands_on: list[BelowView] = []
    footing: str | None = None
    """Of stacked work, the commit that its own change is counted from."""


class BoardView(BaseModel):
    name: str
    project: str
    path: str
    kind: str
    base: str
    state: str
    reason: str
    merged: int
    dropped: int = 0
    total: int
    lanes: list[LaneView]
    spending: BoardSpending = BoardSpending()
    used: str = ""
    """Its spending in words. Empty until a turn has ended."""


def board_view(tx: Transaction, board: BoardRecord, ui_url: str) -> BoardView:
    rows = rows_of(tx, board.id)
    by_lane: dict[int | None, list[WorkRecord]] = {}
    for work in rows:
        by_lane.setdefault(work.lane, []).append(work)
    with _read_ahead(tx, board, rows):
        lanes = [_lane_view(tx, board, tx.lanes.get(id), works, ui_url) for id, works in by_lane.items()]
    spending, states = spending_of(tx, board.id), [work.state for work in rows if not work.definition.is_correction]
    return BoardView(
        **board.model_dump(include={"name", "path", "kind", "base"}),
        state=board_state(tx, board),
        project=tx.projects.get(board.project).name,
        reason=_board_reason(tx, board),
        merged=states.count("merged"),
        dropped=states.count("dropped"),
        total=len(states),
        lanes=lanes,
        spending=spending,
        used="" if spending.is_empty else str(spending),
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
        tx.events.held("run", runs, kind="lane.progress"),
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
    if board.taking_out:
        return f"dropped work is being taken off {board.base}"
    if board.hold and board.state != "done":
        if landing := tx.works.find(board=board.id, lane=None, state="started"):
            _, reason = status_of(tx, board, landing)
            return f"the plan: {board.hold} ({one_line(str(reason), 400)})"
        return f"the plan: {board.hold}"
    if board.state == "running" and board.night is not None:
        return f"a night, since {clock_time(board.night)}: it waits for nobody, and asks once at its end"
    if board.state == "stopped":
        return str(stopped_reason(board))
    again = "laneherd start tries again what is not merged" if board.state == "failed" else ""
    return "; ".join(filter(None, [_landing_text(tx, board), again]))


def _landing_text(tx: Transaction, board: BoardRecord) -> str:
    work = last_landing(tx, board.project, board.base) if board.target and board.state != "running" else None
    if work is None or work.state == "removed":
        return ""
    state, reason = status_of(tx, tx.boards.get(work.board), work)
    if work.has_landed:
        return f"{board.base} is merged into {board.target}"
    asked = tx.requests.all(work=work.id, state="open") if state == "blocked" else []
    why = f"waits for request {asked[0].id}" if asked else one_line(str(reason), 200)
    return f"{board.base} is not on {board.target}: {why}"


def _row_view(tx: Transaction, board: BoardRecord, work: WorkRecord, ui_url: str) -> tuple[RowView, Reason]:
    (state, reason), row = status_of(tx, board, work), work.definition
    flow_run = tx.runs.get(work.run).flow_run if work.run else None
    view = RowView(
        work=row.title,
        **row.model_dump(include={"plan", "phases", "ticket"}),
        state=state,
        reason=one_line(str(reason), 400),
        run=work.run,
        flags=work.flags,
        stands_on=stands_on(tx, work),
        ready=work.ready and work.state == "waiting" and board.state == "running",
        url=flow_run and f"{ui_url}/runs/flow-run/{flow_run}",
    )
    return view, reason


def _lane_view(tx: Transaction, board: BoardRecord, lane: LaneRecord, works: list[WorkRecord], ui_url: str) -> LaneView:
    rows = [(work, *_row_view(tx, board, work, ui_url)) for work in works]
    open_rows = [row for row in rows if row[1].state not in ("done", "dropped")]
    work, current, reason = min(open_rows, key=lambda row: row[0].state == "waiting", default=rows[-1])
    agents = sorted(tx.agents.all(lane=lane.id), key=lambda agent: (agent.step is not None, agent.run == work.run))
    paused = str(Reason.of("paused", lane=lane.name))
    remarks = [paused if reason.code == "paused" else current.reason]
    if agents and (choice := agents[-1].choice) and choice.replaces and agents[-1].run == work.run:
        remarks.append(f"{choice.name} has the work, since {choice.why}" if current.state != "done" else "")
    held = next((agent for agent in agents if agent.held), None)
    if held and not reason.has("agent_held", agent=held.name):
        remarks.append(f"a person has the agent {held.name}")
    if run := tx.runs.find(id=work.run or "", paused=True, ended=None, archived=False):
        remarks.append(paused if run.state == "paused" else "it pauses once what is under way has finished")
    if lane.dev is None and current.state != "done" and tx.memos.find(run=work.run or "", key=f"{ROOT}#{PORT_TAKEN}"):
        remarks.append(f"no dev server, since the port {lane.port} is taken")
    return LaneView(
        name=lane.name,
        state=current.state,
        reason="; ".join(filter(None, dict.fromkeys([*remarks, lane.note]))),
        work=current.work,
        branch=work.branch,
        worktree=lane.worktree,
        host=hosts.public_name(lane.host) if work.run or hosts.is_bound(lane, work) else None,
        port=lane.port,
        serving=lane.dev is not None,
        agent=AgentView.of(tx, agents[-1]) if agents else None,
        pull_request=PullView.of(tx, pull) if (pull := tx.pulls.find(work=work.id)) else None,
        flags=current.flags,
        stands_on=current.stands_on,
        footing=work.start if work.below else None,
        rows=[view for _, view, _ in rows],
    )
