"""Tasks and goals as `--json` has them. The names are planr's."""

from typing import Any

from ...core.text import natural
from ...core.tickets.task_files import Goal, Task
from ...core.tickets.task_graph import WAITING, Planning


class TaskViews:
    def __init__(self, planning: Planning) -> None:
        self._planning = planning
        self._dependants: dict[str, list[str]] = {}
        for task in sorted(planning.tasks.values(), key=lambda task: natural(task.id)):
            for id in task.depends if task.status not in ("done", "dropped") else ():
                self._dependants.setdefault(id, []).append(task.id)

    def task(self, task: Task) -> dict[str, Any]:
        return _fields(task) | {
            "ready": self._planning.is_ready(task),
            "openDeps": self._planning.unmet(task),
            "waitingOn": self._dependants.get(task.id, []),
            "unlocks": self._planning.unlocks(task),
            "stream": self._planning.stream(task),
        }

    def goal(self, goal: Goal) -> dict[str, Any]:
        scope = [self._planning.tasks[id] for id in goal.scope if id in self._planning.tasks]
        return _fields(goal) | {
            **{status: sum(task.status == status for task in scope) for status in ("done", "review")},
            "total": len(goal.scope),
            "ready": [task.id for task in scope if self._planning.is_ready(task)],
            "waiting": [task.id for task in scope if task.status in WAITING],
        }


def _fields(item: Task | Goal) -> dict[str, Any]:
    return {name: value for name, value in vars(item).items() if name != "matter"}
