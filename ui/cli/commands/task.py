"""task and goal. They need no engine, but to look up a delegation."""

import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option, Typer

from ....core.errors import Refusal
from ....core.inbox.callers import decide, refuse_lanes
from ....core.text import counted, natural
from ..caller import local_caller
from ..client import Client, EngineDown
from ..output import Data, show, table
from .options import As, Json, Relay, Root

if TYPE_CHECKING:
    from ....adapters.project.task_files import PlanningFiles

task = Typer(help="Read and edit task files.", no_args_is_help=True)

Id = Annotated[str, Argument(metavar="ID")]
Names = Annotated[list[str] | None, Option(metavar="A,B")]
InGoal = Annotated[str | None, Option("--goal", metavar="NAME", help="Only those in its scope.")]


@task.command("list")
def list_(
    status: Names = None,
    track: Annotated[str | None, Option(metavar="NAME")] = None,
    owner: Annotated[str | None, Option(metavar="NAME")] = None,
    goal: InGoal = None,
    ready: Annotated[bool, Option("--ready", help="Only those that can start.")] = False,
    root: Root = None,
    as_json: Json = False,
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
    show(found, _tasks_text(found, "") or "There is no such task.", as_json)


@task.command("next")
def next_(
    goal: InGoal = None,
    stream: Annotated[str | None, Option(metavar="NAME", help="Those of its approved and running goals.")] = None,
    root: Root = None,
    as_json: Json = False,
) -> None:
    """Show what is ready, first what unlocks most, and what waits for a person."""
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
    text += [f"Waiting:\n{_tasks_text(waiting)}"] * bool(waiting)
    data = {"stream": stream} if goal is None else {"goal": goal}
    show(data | {"ready": ready, "waiting": waiting}, "\n".join(text), as_json)


@task.command("set")
def set_(
    id: Id,
    status: Annotated[str, Argument(metavar="STATUS")],
    owner: Annotated[str | None, Option(metavar="NAME", help="Also set its owner.")] = None,
    root: Root = None,
    relay: Relay = None,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Set a task's status. Done is the owner's to say, or a delegate's."""
    from ....core.tickets.task_files import STATUSES

    status, files = _known("status", status, STATUSES), _files(root)
    # So that it can put a wrong status right.
    if id not in (planning := files.read()).unread:
        planning.task(id)
    file, before = files.layout.task_file(id), planning.tasks[id].status if id in planning.tasks else None
    _permit(
        files.root,
        coordinator,
        relay,
        "check" if status == "done" != before else None,
        f"Mark the task {id} as checked",
    )
    files.set(file, {"status": status, "owner": owner})
    show({"ok": True, "id": id, "from": before, "to": status}, f"{id}: {before or 'invalid'} → {status}", as_json)


@task.command()
def add(
    id: Id,
    title: Annotated[str, Argument(metavar="TITLE")],
    track: Annotated[str, Option(metavar="NAME")] = "general",
    depends: Names = None,
    writes: Annotated[list[str] | None, Option(metavar="PATTERN", help="Where its agent may write.")] = None,
    labels: Names = None,
    pipeline: Annotated[str | None, Option(metavar="NAME")] = None,
    body: Annotated[str, Option(metavar="TEXT", help="What is to be done.")] = "",
    goal: Annotated[
        str | None, Option(metavar="NAME", help="Add it to this goal, which is drafted if it is new.")
    ] = None,
    root: Root = None,
    relay: Relay = None,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Write a new task's file."""
    from ....adapters.project.task_files import PlanningFiles
    from ....core.tickets.task_fields import with_list_item
    from ....core.tickets.task_files import new_file, read_task

    for name in filter(None, (id, goal)):
        if name.upper() == "README":
            raise BadParameter("README.md is read as neither a task nor a goal; choose another name")
        if not re.fullmatch(r"\w[\w.-]{0,99}", name):
            raise BadParameter(f'"{name}" cannot name a file here: use letters, digits, ".", "_" and "-"')
    files = _files(root) if root or PlanningFiles.around(Path.cwd()) else PlanningFiles.new(Path.cwd())
    planning, file = files.read(), files.layout.task_file(id)
    if twin := next((each for each in planning.tasks if each != id and each.casefold() == id.casefold()), None):
        raise Refusal(f"there is a task {twin}, which on some disks is the same file", "choose another id")
    needed = [planning.task(each).id for each in _split(depends)]
    fields = {"id": id, "title": title, "status": "open", "track": track, "depends": needed}
    text = new_file(fields | {"writes": writes, "labels": _split(labels), "pipeline": pipeline}, body)
    read_task(text, file)
    widens = any(each.name == goal and each.state in ("approved", "running") for each in planning.goals.values())
    _permit(
        files.root, coordinator, relay, "goal" if widens else None, f"Add the task {id} to the approved goal {goal}"
    )
    files.create(file, text)
    if goal and (files.root / (own := files.layout.goal_file(goal))).exists():
        files.edit(own, lambda text: with_list_item(text, own, "scope", id))
    elif goal:
        files.create(files.layout.goal_file(goal), new_file({"title": goal, "state": "draft", "scope": [id]}, ""))
    show({"id": id, "file": file, "goal": goal}, f"Wrote {file}" + f", in the goal {goal}" * bool(goal) + ".", as_json)


def goal(
    name: Annotated[str | None, Argument(metavar="NAME", help="Without it, list the goals.")] = None,
    state: Annotated[str | None, Argument(metavar="STATE", help="draft, approved, running, review or done.")] = None,
    thread: Annotated[str | None, Option(metavar="NAME", help="Also set who runs it.")] = None,
    root: Root = None,
    relay: Relay = None,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Show a goal, or set its state. Approving and closing are the owner's to do, or a delegate's."""
    from ....core.tickets.task_files import STATES
    from ...views.tasks import TaskViews

    files, state = _files(root), state and _known("state", state, STATES)
    if name is not None and (state or thread):
        planning, file = files.read(), files.layout.goal_file(name)
        before = None if file in planning.unread else planning.goal(name).state
        frees = state in ("approved", "running") and before not in ("approved", "running")
        _permit(
            files.root,
            coordinator,
            relay,
            "goal" if frees or state == "done" != before else None,
            f"Set the goal {name} to {state}",
        )
        files.set(file, {"state": state, "thread": thread})
    planning = files.read()
    views = TaskViews(planning)
    if name is None:
        planning.require_sound()
        found = [views.goal(each) for each in planning.goals.values()]
        rows = [[each["name"], each["state"], _progress(each), each["title"]] for each in found]
        show(found, table(rows, "") or 'There is no goal.\nNext: laneherd task add ID "Title" --goal NAME', as_json)
        return
    own = views.goal(planning.goal(name))
    facts = [own["state"], _progress(own), *(f"{key} {own[key]}" for key in ("stream", "budget") if own[key])]
    scope = [views.task(planning.tasks[id]) for id in own["scope"] if id in planning.tasks]
    show(own, f"{own['title']}: {', '.join(facts)}\n{_tasks_text(scope)}", as_json)


def _files(root: Path | None) -> "PlanningFiles":
    from ....adapters.project.task_files import PlanningFiles

    return PlanningFiles.at(Path.cwd(), root)


def _permit(root: Path, coordinator: str | None, relay: str | None, topic: str | None, what: str) -> None:
    """`topic` is the kind of approval that the edit amounts to, if any."""
    refuse_lanes(caller := local_caller(coordinator, changing=root), "edit tasks or goals")
    if topic is None or (caller.kind == "owner" and not relay):
        return
    # The engine knows the delegations, and keeps the decision. The owner's words count without it.
    with suppress(*[Refusal] if relay else [EngineDown]):
        verdict = {"directory": str(Path.cwd()), "topic": topic, "text": what, "relay": relay}
        Client(coordinator).post("/planning/verdicts", verdict)
        return
    decide("", "approval", "approve", "", caller, relay)


def _known(what: str, value: str, known: tuple[str, ...]) -> str:
    from ....core.tickets.task_files import unknown

    if value not in known:
        raise BadParameter(unknown(what, value, known))
    return value


def _split(given: list[str] | None) -> list[str]:
    return [name.strip() for each in given or () for name in each.split(",") if name.strip()]


def _progress(goal: Data) -> str:
    return f"{goal['done'] + goal['review']} of {counted(goal['total'], 'task')} built"


def _tasks_text(tasks: list[Data], indent: str = "  ") -> str:
    def remarks(each: Data) -> str:
        after = each["status"] == "open" and each["openDeps"] and f"after {', '.join(each['openDeps'])}"
        notes = [after, each["unlocks"] and f"unlocks {each['unlocks']}", each["owner"] and f"owner {each['owner']}"]
        return "; ".join(filter(None, notes))

    return table([[t["id"], "ready" if t["ready"] else t["status"], t["title"], remarks(t)] for t in tasks], indent)
