"""One page of plans and tasks that needs no engine."""

import os
import time
from pathlib import Path

from ...adapters.git.runner import Git
from ...adapters.process.disk import write_atomically
from ...adapters.project.checkout import Checkout
from ...adapters.project.files import is_yaml
from ...adapters.project.task_files import PlanningFiles
from ...adapters.system.home import Home
from ...core.documents.links import links_in
from ...core.errors import Refusal
from ...core.plans.reading import read_plan
from ...core.scheduling.graph import needs_of
from ...core.text import natural
from ...core.tickets.task_files import STATUSES, read_task
from ...engine.boards.started import StartedBoard, started_boards, started_path
from ..cli.client import Client
from ..views.history import MAX_COMMITS, history
from ..views.tasks import TaskViews
from ..views.unstarted import board_file, checkout_with_plans, from_files
from .graphs import Node, graph_of
from .rendering import render

_MARK = b'<meta name="generator" content="laneherd">'
_AS_A_LANE = {"in-progress": "working", "open": "waiting", "blocked": "blocked", "decision": "blocked"}


async def write_snapshot(out: Path, directory: Path, wanted: str | None, root: Path | None) -> None:
    checkout = await checkout_with_plans(directory)
    is_named, planning = wanted is not None, directory
    if checkout and (started := started_path(_started(checkout), directory, wanted)):
        wanted = str(checkout.root / started)
        # A goal may be in another repository.
        planning = Path(started).parent if Path(started).is_absolute() else directory
    files = PlanningFiles.at(directory, root) if root else PlanningFiles.around(planning)
    files = files if files and (root or files.is_in_use) else None
    goal = (
        wanted
        if files and wanted in files.read().goals
        else files and wanted and files.goal_in((directory / wanted).resolve())
    )
    path = checkout and not goal and board_file(checkout, directory, wanted)
    if path and is_yaml(Path(path)):
        raise Refusal(f"{path} is a tracker board, whose tickets are in no file", "open the dashboard: laneherd board")
    plans = await _plans(checkout, path) if checkout and path else None
    tasks = await _tasks(files, goal or None) if files and (goal or root or not is_named) else None
    if not (plans or tasks):
        raise Refusal("found no board, plan or task file here", "name one: laneherd board PLAN.md --out board.html")
    name = (checkout.root if checkout and plans else files.root if files else directory).name
    page = render("snapshot", name=name, plans=plans, tasks=tasks, now=time.time(), most_commits=MAX_COMMITS)
    try:
        if out.is_file() and (held := out.read_bytes()) and _MARK not in held[:2000]:
            raise Refusal(f"{out} holds something other than such a page", "name another file, or remove it")
        out.parent.mkdir(parents=True, exist_ok=True)
        if out.exists() and not out.is_file():
            raise Refusal(f"{out} is no file", "name one, such as board.html")
        write_atomically(out.resolve(), page, 0o666)
    except OSError as error:
        raise Refusal(f"cannot write {out}: {error.strerror}", "name another file") from None


def _started(checkout: Checkout) -> list[StartedBoard]:
    """Only the engine can read a journal that hosts share."""
    try:
        boards = Client().get("/boards", directory=checkout.root, finished=True)["boards"]
    except Refusal:
        return started_boards(Home.current(), checkout.stored_id())
    return [StartedBoard(board["name"], board["path"], board["state"]) for board in boards if board["kind"] != "queue"]


async def _plans(checkout: Checkout, path: str) -> dict[str, object]:
    def boxes(text: str, path: str) -> dict[str, str]:
        phases = read_plan(text, path).phases
        stem = f"{Path(path).stem}: " if len(board.plans) > 1 else ""
        return {f"{stem}{phase.name} {phase.title}": f"{phase.done}/{phase.total}" for phase in phases}

    board, placed = await from_files(checkout, path)
    views = {lane.name: iter(lane.rows) for lane in placed.lanes}
    states = {row.key: next(views[row.lane]).state for row in board.work}
    notes = {"done": "ticked", "waiting": "open"}
    nodes = {row.key: Node(row.title, f"{notes[states[row.key]]} · {row.lane}", states[row.key]) for row in board.work}
    return {
        "board": board,
        "links": {path: links_in(checkout.read(path) or "") for path in board.plans},
        "graph": graph_of(nodes, needs_of(board.work)),
        "history": await history(checkout.git, "HEAD", list(board.plans), boxes),
    }


async def _tasks(files: PlanningFiles, goal: str | None) -> dict[str, object]:
    def status(text: str, path: str) -> dict[str, str]:
        task = read_task(text, path)
        return {task.id: task.status} if goal is None or task.id in shown else {}

    (planning := files.read()).require_sound()
    goals, views = [planning.goal(goal)] if goal else planning.goals.values(), TaskViews(planning)
    shown = {
        id: planning.tasks[id] for id in sorted(planning.goal(goal).scope if goal else planning.tasks, key=natural)
    }
    alive = {id: task for id, task in shown.items() if task.status != "dropped"}
    nodes = {id: Node(f"{id} {t.title}", t.status, _AS_A_LANE.get(t.status, "done")) for id, t in alive.items()}
    return {
        "goals": [views.goal(each) for each in goals],
        "tasks": [
            (views.task(task), _AS_A_LANE.get(task.status, "done"), task.matter.body.strip())
            for task in sorted(shown.values(), key=lambda task: STATUSES.index(task.status))
        ],
        "graph": graph_of(nodes, {id: task.depends for id, task in alive.items()}),
        "history": await history(Git(files.root, os.environ), "HEAD", [files.layout.tasks], status),
    }
