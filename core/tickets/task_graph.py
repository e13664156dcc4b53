"""What follows from all tasks and goals together: what is ready, what it unlocks, and what does not fit."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..documents.model_errors import close_match, suggestion
from ..errors import Invalid, Problem, Refusal
from ..scheduling.cycles import find_cycle, spell_cycle
from ..text import natural, one_line
from .task_files import LEGACY, Goal, Task, allowance, problem_at, slips
from .ticket import Blocker, State, Ticket

BUILT = ("review", "done")
WAITING = ("blocked", "decision")
_STATES: dict[str, State] = {"in-progress": "started", "review": "done", "done": "done", "dropped": "cancelled"}


@dataclass(frozen=True)
class Planning:
    tasks: Mapping[str, Task]
    goals: Mapping[str, Goal]
    unread: Mapping[str, Sequence[Problem]]
    """By the id of a task, or the file of a goal, that cannot be read."""

    def task(self, id: str) -> Task:
        if id in self.unread:
            raise Invalid(self.unread[id])
        if id not in self.tasks:
            raise Refusal(f'there is no task "{one_line(id, 60)}"{close_match(id, self.tasks)}', "laneherd task list")
        return self.tasks[id]

    def goal(self, name: str) -> Goal:
        if name not in self.goals:
            self.require_sound()
            raise Refusal(f'there is no goal "{one_line(name, 60)}"{suggestion(name, self.goals)}', "laneherd goal")
        return self.goals[name]

    def unmet(self, task: Task) -> list[str]:
        return [id for id in task.depends if id not in self.tasks or self.tasks[id].status not in BUILT]

    def is_ready(self, task: Task) -> bool:
        return task.status == "open" and not self.unmet(task)

    def unlocks(self, task: Task) -> int:
        return 0 if task.status == "dropped" else self._only_unmet[task.id]

    def stream(self, task: Task) -> str | None:
        return task.owner or next((goal.stream for goal in self._active.get(task.id, ())), None)

    def next(self, goals: Sequence[Goal], stream: str | None) -> tuple[list[Task], list[Task]]:
        """The ready and the waiting ones."""
        scope = {id: self.tasks[id] for goal in goals for id in goal.scope}
        own = [task for task in scope.values() if task.owner in (None, stream)]
        own.sort(key=lambda task: (-self.unlocks(task), natural(task.id)))
        return [task for task in own if self.is_ready(task)], [task for task in own if task.status in WAITING]

    def require_sound(self) -> None:
        if self.problems:
            raise Invalid(self.problems)

    @cached_property
    def problems(self) -> list[Problem]:
        found = [problem for problems in self.unread.values() for problem in problems]
        named = [(task, "depends", task.depends) for task in self.tasks.values()]
        for item, key, ids in [*named, *((goal, "scope", goal.scope) for goal in self.goals.values())]:
            for id in (id for id in ids if id not in self.tasks and id not in self.unread):
                hint = f"; write several as a list, [{one_line(id, 60)}]" if "," in id else ""
                hint = hint or (close_match(id, self.tasks) if len(found) < 20 else "")
                found.append(problem_at(item, key, f'"{key}" names "{one_line(id, 60)}", which is no task{hint}'))
        if cycle := find_cycle({id: task.depends for id, task in self.tasks.items()}):
            found.append(problem_at(self.tasks[cycle[0]], "depends", spell_cycle(cycle)))
        return sorted(found)

    @property
    def warnings(self) -> list[Problem]:
        found: list[Problem] = []
        for task in self.tasks.values():
            found += slips(task)
            for id in (id for id in task.depends if id in self.tasks and self.tasks[id].status == "dropped"):
                found.append(problem_at(task, "depends", f"{id} is dropped, and so never satisfies it; remove it"))
            running = [goal.name for goal in self._active.get(task.id, ()) if goal.state == "running"]
            if len(running) > 1:
                found.append(problem_at(task, "id", f"several running goals have it: {', '.join(running)}"))
            if task.status == "in-progress" and not (running or self.stream(task)):
                found.append(problem_at(task, "status", "it is in progress, and has no owner"))
        for goal in self.goals.values():
            found += slips(goal)
            if goal.state == LEGACY:
                found.append(problem_at(goal, "state", 'it has no front matter with a "state", and so no scope'))
            try:
                allowance(goal)
            except Invalid as invalid:
                found += invalid.problems if goal.state != "done" else ()
        return sorted(found)

    def slips(self, goal: Goal) -> list[Problem]:
        """In what a run of it is about to go by."""
        items = [goal, *(task for id in goal.scope if (task := self.tasks[id]).status == "open")]
        return sorted(problem for item in items for problem in slips(item))

    def ticket(self, task: Task, goal: Goal) -> Ticket:
        """The task as the scheduler sees it in a run of this goal."""
        held = {"blocked": "its status is blocked", "decision": "it waits for a decision"}.get(task.status)
        if task.owner not in (None, goal.stream):
            held = f"it is owned by {task.owner}"
        before = [self.tasks[id] for id in task.depends]
        return Ticket(
            key=task.id,
            title=task.title,
            where=task.file,
            state=_STATES.get(task.status, "unstarted"),
            status=task.status,
            held=held or goal.closed,
            blockers=tuple(Blocker(each.id, each.status in BUILT, each.status) for each in before),
            unlocks=self.unlocks(task),
            description=task.matter.body.strip(),
            labels=task.labels,
            writes=task.writes,
            pipeline=task.pipeline,
        )

    @cached_property
    def _only_unmet(self) -> Counter[str]:
        lacking = (self.unmet(task) for task in self.tasks.values() if task.status == "open")
        return Counter(ids[0] for ids in lacking if len(ids) == 1)

    @cached_property
    def _active(self) -> dict[str, list[Goal]]:
        """By task, the approved and running goals that have it."""
        found: dict[str, list[Goal]] = {}
        for goal in sorted(self.goals.values(), key=lambda goal: natural(goal.name)):
            for id in goal.scope if goal.state in ("approved", "running") else ():
                found.setdefault(id, []).append(goal)
        return found
