"""task and goal. They need no engine, except to look up a delegation."""

import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option, Typer

from ....core.errors import Refusal
from ....core.inbox.callers import decide, refuse_lanes
from ....core.text import counted, natural
from ..caller import local_caller
from ..client import Client, EngineDown
from ..options import Relay, Root, comma_separated
from ..output import Data, show, table

if TYPE_CHECKING:
    from ....adapters.project.task_files import PlanningFiles

task = Typer(help="Read and edit task files.")

Id = Annotated[str, Argument(metavar="ID", help="The task's id, which is its file's name.")]
InGoal = Annotated[str | None, Option("--goal", metavar="NAME", help="Only the tasks of this goal.")]


@task.command("list")
def list_(
    status: Annotated[list[str] | None, Option(metavar="A,B", help="Only tasks with these statuses.")] = None,
    track: Annotated[str | None, Option(metavar="NAME", help="Only tasks of this track.")] = None,
    owner: Annotated[str | None, Option(metavar="NAME", help="Only tasks that this stream owns.")] = None,
    goal: InGoal = None,
    ready: Annotated[bool, Option("--ready", help="Only tasks that can start.")] = False,
    root: Root = None,
) -> None:
    """List tasks, those that wait for a person first."""
    from ....core.tickets.task_files import STATUSES
    from ...views.tasks import TaskViews

    (planning := _files(root).read()).require_sound()
    statuses, views = [_known("status", each, STATUSES) for each in _split(status)], TaskViews(planning)
    scope = planning.tasks if goal is None else planning.goal(goal).scope
    found = [
        views.task(each)
        for each in map(planning.task, scope)
        if each.status in (statuses or STATUSES) and track in (None, each.track) and owner in (None, each.owner)
        if planning.is_ready(each) or not ready
    ]
    found.sort(key=lambda each: (STATUSES.index(each["status"]), -len(each["waitingOn"]), natural(each["id"])))
    show(found, _tasks_text(found, "") or "There is no such task.")


@task.command("next")
def next_(
    goal: InGoal = None,
    stream: Annotated[
        str | None, Option(metavar="NAME", help="The tasks of this stream's approved and running goals.")
    ] = None,
    root: Root = None,
) -> None:
    """List the ready tasks, those that unblock most first, and those that wait for a person."""
    from ...views.tasks import TaskViews

    if (goal is None) == (stream is None):
        raise BadParameter("give exactly one of --goal and --stream")
    (planning := _files(root).read()).require_sound()
    active = [
        each for each in planning.goals.values() if each.stream == stream and each.state in ("approved", "running")
    ]
    goals, views = active if goal is None else [planning.goal(goal)], TaskViews(planning)
    ready, waiting = ([*map(views.task, part)] for part in planning.next(goals, stream or goals[0].stream))
    text = [f"Ready:\n{_tasks_text(ready)}" if ready else "Nothing is ready."]
    if waiting:
        text.append(f"Waiting:\n{_tasks_text(waiting)}")
    data = {"stream": stream} if goal is None else {"goal": goal}
    show(data | {"ready": ready, "waiting": waiting}, "\n".join(text))


@task.command("set")
def set_(
    client: Client,
    id: Id,
    status: Annotated[
        str, Argument(metavar="STATUS", help="open, in-progress, review, done, dropped, blocked or decision.")
    ],
    owner: Annotated[str | None, Option(metavar="NAME", help="Also set its owner.")] = None,
    root: Root = None,
    relay: Relay = None,
) -> None:
    """Set a task's status. Only the owner or a delegate may set done."""
    from ....core.tickets.task_files import STATUSES
    from ....engine.tickets.task_edits import set_status

    status, files = _known("status", status, STATUSES), _files(root)
    before = set_status(files, id, status, owner, partial(_permit, client, files.root, relay))
    show({"ok": True, "id": id, "from": before, "to": status}, f"{id}: {before or 'invalid'} → {status}")


@task.command()
def add(
    client: Client,
    id: Id,
    title: Annotated[str, Argument(metavar="TITLE", help="One line that names the task.")],
    track: Annotated[str, Option(metavar="NAME", help="The area of work that it belongs to.")] = "general",
    depends: Annotated[list[str] | None, Option(metavar="A,B", help="The tasks that come first.")] = None,
    writes: Annotated[list[str] | None, Option(metavar="PATTERN", help="Where its agent may write.")] = None,
    labels: Annotated[
        list[str] | None, Option(metavar="A,B", help="Labels, which can pick a profile or pipeline.")
    ] = None,
    pipeline: Annotated[str | None, Option(metavar="NAME", help="The pipeline for its lane.")] = None,
    body: Annotated[str, Option(metavar="TEXT", help="What is to be done.")] = "",
    goal: Annotated[
        str | None, Option(metavar="NAME", help="Add it to this goal, which is drafted if it is new.")
    ] = None,
    root: Root = None,
    relay: Relay = None,
) -> None:
    """Write a new task's file."""
    from ....adapters.project.task_files import PlanningFiles
    from ....engine.tickets.task_edits import add_task

    for name in filter(None, (id, goal)):
        if name.upper() == "README":
            raise BadParameter("README.md is read as neither a task nor a goal; choose another name")
        if not re.fullmatch(r"\w[\w.-]{0,99}", name):
            raise BadParameter(f'"{name}" cannot name a file here: use letters, digits, ".", "_" and "-"')
    here = Path.cwd()
    files = PlanningFiles.at(here, root) if root else PlanningFiles.around(here) or PlanningFiles.new(here)
    fields: Data = {"id": id, "title": title, "status": "open", "track": track, "depends": _split(depends)}
    fields |= {"writes": writes, "labels": _split(labels), "pipeline": pipeline}
    file = add_task(files, fields, body, goal, partial(_permit, client, files.root, relay))
    show({"id": id, "file": file, "goal": goal}, f"Wrote {file}, in the goal {goal}." if goal else f"Wrote {file}.")


def goal(
    client: Client,
    name: Annotated[str | None, Argument(metavar="NAME", help="Without it, list the goals.")] = None,
    state: Annotated[str | None, Argument(metavar="STATE", help="draft, approved, running, review or done.")] = None,
    thread: Annotated[str | None, Option(metavar="NAME", help="Also set who runs it.")] = None,
    root: Root = None,
    relay: Relay = None,
) -> None:
    """Show a goal, or set its state. Only the owner or a delegate may approve or close one."""
    from ....core.tickets.task_files import STATES
    from ....engine.tickets.task_edits import set_goal
    from ...views.tasks import TaskViews

    files, state = _files(root), state and _known("state", state, STATES)
    if name is not None and (state or thread):
        set_goal(files, name, state, thread, partial(_permit, client, files.root, relay))
    planning = files.read()
    views = TaskViews(planning)
    if name is None:
        planning.require_sound()
        found = [views.goal(each) for each in planning.goals.values()]
        rows = [[each["name"], each["state"], _progress(each), each["title"]] for each in found]
        show(found, table(rows, "") or 'There is no goal.\nNext: laneherd task add ID "Title" --goal NAME')
        return
    own = views.goal(planning.goal(name))
    facts = [own["state"], _progress(own), *(f"{key} {own[key]}" for key in ("stream", "budget") if own[key])]
    scope = [views.task(planning.tasks[id]) for id in own["scope"] if id in planning.tasks]
    show(own, f"{own['title']}: {', '.join(facts)}\n{_tasks_text(scope)}")


def _files(root: Path | None) -> "PlanningFiles":
    from ....adapters.project.task_files import PlanningFiles

    return PlanningFiles.at(Path.cwd(), root)


def _permit(client: Client, root: Path, relay: str | None, topic: str | None, what: str) -> None:
    """`topic` is the kind of approval that the edit amounts to, if any."""
    refuse_lanes(caller := local_caller(client.coordinator, changing=root), "edit tasks or goals")
    if topic is None or (caller.kind == "owner" and not relay):
        return
    # The engine knows the delegations, and keeps the decision. The owner's words count without it.
    with suppress(*[Refusal] if relay else [EngineDown]):
        client.post_here("/planning/verdicts", topic=topic, text=what, relay=relay)
        return
    decide("", "approval", "approve", "", caller, relay)


def _known(what: str, value: str, known: tuple[str, ...]) -> str:
    from ....core.tickets.task_files import unknown

    if value not in known:
        raise BadParameter(unknown(what, value, known))
    return value


def _split(given: list[str] | None) -> list[str]:
    return [*filter(None, comma_separated(given))]


def _progress(goal: Data) -> str:
    return f"{goal['done'] + goal['review']} of {counted(goal['total'], 'task')} built"


def _tasks_text(tasks: list[Data], indent: str = "  ") -> str:
    def remarks(each: Data) -> str:
        after = each["status"] == "open" and each["openDeps"] and f"after {', '.join(each['openDeps'])}"
        notes = [after, each["unlocks"] and f"unlocks {each['unlocks']}", each["owner"] and f"owner {each['owner']}"]
        return "; ".join(filter(None, notes))

    return table([[t["id"], "ready" if t["ready"] else t["status"], t["title"], remarks(t)] for t in tasks], indent)
