"""The edits that `laneherd task` and `laneherd goal` make, and which of them amount to an approval."""

from collections.abc import Callable, Mapping
from typing import Any

from ...adapters.project.task_files import PlanningFiles
from ...core.errors import Refusal
from ...core.tickets.task_fields import with_list_item
from ...core.tickets.task_files import new_file, read_task

Permit = Callable[[str | None, str], None]
"""Refuses unless the caller may make an edit. It gets the kind of approval that this is, if any, and its wording."""

_RELEASED = ("approved", "running")


def set_status(files: PlanningFiles, id: str, status: str, owner: str | None, permit: Permit) -> str | None:
    """Returns the one before. That is None in a file that cannot be read, where this may put a wrong status right."""
    planning = files.read()
    before = None if id in planning.unread else planning.task(id).status
    permit("check" if status == "done" != before else None, f"Mark the task {id} as checked")
    files.set(files.layout.task_file(id), {"status": status, "owner": owner})
    return before


def add_task(files: PlanningFiles, fields: Mapping[str, Any], body: str, goal: str | None, permit: Permit) -> str:
    """Returns its file. A goal that does not exist is drafted."""
    id, planning = fields["id"], files.read()
    file = files.layout.task_file(id)
    if twin := next((each for each in planning.tasks if each != id and each.casefold() == id.casefold()), None):
        raise Refusal(f"there is a task {twin}, which on some disks is the same file", "choose another id")
    for each in fields["depends"]:
        planning.task(each)
    read_task(text := new_file(fields, body), file)
    widens = any(each.name == goal and each.state in _RELEASED for each in planning.goals.values())
    permit("goal" if widens else None, f"Add the task {id} to the approved goal {goal}")
    files.create(file, text)
    if goal and (files.root / (own := files.layout.goal_file(goal))).exists():
        files.edit(own, lambda text: with_list_item(text, own, "scope", id))
    elif goal:
        files.create(files.layout.goal_file(goal), new_file({"title": goal, "state": "draft", "scope": [id]}, ""))
    return file


def set_goal(files: PlanningFiles, name: str, state: str | None, thread: str | None, permit: Permit) -> None:
    planning, file = files.read(), files.layout.goal_file(name)
    before = None if file in planning.unread else planning.goal(name).state
    frees = state in _RELEASED and before not in _RELEASED
    permit("goal" if frees or state == "done" != before else None, f"Set the goal {name} to {state}")
    files.set(file, {"state": state, "thread": thread})
