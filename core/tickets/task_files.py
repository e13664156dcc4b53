"""A task's file, a goal's file, and the settings that say where they are."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, cast

from ..documents.model_errors import close_match
from ..errors import Invalid, Problem
from ..scheduling.writes import BadPattern, check_pattern
from ..text import one_line
from .task_fields import FrontMatter, front_matter, inline, written

SETTINGS = "planr.config.json"
STATUSES = ("blocked", "decision", "in-progress", "review", "open", "done", "dropped")
STATES = ("draft", "approved", "running", "review", "done")
LEGACY = "legacy"
"""The state of a goal whose file names none."""
_GOAL_KEYS = ("title", "state", "stream", "budget", "thread", "scope")
_TASK_KEYS = ("id", "title", "status", "track", "depends", "owner", "refs", "writes", "labels", "pipeline")
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_AMOUNT = re.compile(r"(\d{1,6}(?:\.\d{1,3})?)\s*(runs?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s)(?![a-z])")


@dataclass(frozen=True)
class TaskLayout:
    tasks: str = "tasks"
    goals: str = "plans"
    suffix: str = "-goal.md"

    def task_file(self, id: str) -> str:
        return f"{self.tasks}/{id}.md"

    def goal_file(self, name: str) -> str:
        return f"{self.goals}/{name}{self.suffix}"


@dataclass(frozen=True)
class Task:
    id: str
    file: str
    title: str
    status: str
    track: str
    depends: tuple[str, ...]
    owner: str | None
    refs: tuple[str, ...]
    writes: tuple[str, ...]
    labels: tuple[str, ...]
    pipeline: str | None
    matter: FrontMatter = field(compare=False, repr=False)


@dataclass(frozen=True)
class Goal:
    name: str
    file: str
    title: str
    state: str
    stream: str | None
    budget: str | None
    thread: str | None
    scope: tuple[str, ...]
    matter: FrontMatter = field(compare=False, repr=False)

    @property
    def closed(self) -> str | None:
        """Why nothing of it may be built."""
        return None if self.state in ("approved", "running") else f"the goal's state is {self.state}"


@dataclass(frozen=True)
class GoalBudget:
    """What a goal's budget says."""

    seconds: float | None = None
    runs: int | None = None

    def is_spent(self, seconds: float, runs: int) -> bool:
        return (self.seconds is not None and seconds >= self.seconds) or (self.runs is not None and runs >= self.runs)


def read_layout(text: str | None) -> TaskLayout:
    try:
        data = json.loads(text) if text and text.strip() else dict[str, Any]()
    except json.JSONDecodeError as error:
        raise Invalid([Problem(SETTINGS, error.lineno, f"not valid JSON: {error.msg}")]) from None
    if not isinstance(data, dict):
        raise Invalid([Problem(SETTINGS, 1, 'write it like {"tasksDir": "tasks"}')])
    values: list[str] = []
    for key, usual in zip(("tasksDir", "goalsDir", "goalSuffix"), vars(TaskLayout()).values(), strict=True):
        value = cast(dict[str, Any], data).get(key, usual)
        path = PurePosixPath(value if isinstance(value, str) else "")
        if not path.parts or path.is_absolute() or ".." in path.parts:
            wanted = "a directory inside the planning root" if key.endswith("Dir") else "the end of a file's name"
            raise Invalid([Problem(SETTINGS, 1, f'"{key}" has to be {wanted}')])
        values.append(str(path))
    return TaskLayout(*values)


def read_task(text: str, file: str) -> Task:
    if (matter := front_matter(text, file)) is None:
        raise Invalid([Problem(file, 1, "a task begins with front matter between two lines of ---")])
    id, title, status, track, owner, pipeline = _texts(matter, "id", "title", "status", "track", "owner", "pipeline")
    depends, refs, writes, labels = _lists(matter, "depends", "refs", "writes", "labels")
    task = Task(id, file, title, status, track, depends, owner or None, refs, writes, labels, pipeline or None, matter)
    faults = [(key, f'"{key}" is missing') for key in _TASK_KEYS[:4] if not getattr(task, key)]
    if id and id != (stem := PurePosixPath(file).stem):
        faults.append(("id", f'the id "{one_line(id, 60)}" is not the name of the file, {stem}'))
    if status and status not in STATUSES:
        faults.append(("status", unknown("status", status, STATUSES)))
    for pattern in writes:
        try:
            check_pattern(pattern)
        except BadPattern as error:
            faults.append(("writes", str(error)))
    if faults:
        raise Invalid([problem_at(task, *fault) for fault in faults])
    return task


def read_goal(text: str, file: str, name: str) -> Goal:
    matter = front_matter(text, file) or FrontMatter({}, 0, text)
    title, state, stream, budget, thread = _texts(matter, "title", "state", "stream", "budget", "thread")
    scope = _lists(matter, "scope")[0] if state else ()
    goal = Goal(
        name, file, title or name, state or LEGACY, stream or None, budget or None, thread or None, scope, matter
    )
    if state and state not in STATES:
        raise Invalid([problem_at(goal, "state", unknown("state", state, STATES))])
    return goal


def slips(item: Task | Goal) -> list[Problem]:
    """What is valid, and probably not meant."""
    known = _TASK_KEYS if isinstance(item, Task) else _GOAL_KEYS
    found = [
        problem_at(item, key, f'the key "{key}" means nothing{hint}')
        for key in item.matter.fields.keys() - known
        if (hint := close_match(key, known))
    ]
    if (title := item.matter.fields.get("title")) and re.match(r"\s+#[^\s#]", title.comment):
        found.append(problem_at(item, "title", 'the title ends at "#", which begins a comment; put it in quotes'))
    return found


def allowance(goal: Goal) -> GoalBudget:
    text = (goal.budget or "none").casefold()
    amounts = [(float(number), unit[0]) for number, unit in _AMOUNT.findall(text)]
    if not re.fullmatch(r"none|unlimited|(?:[\s,;/]|or|and|max\.?|up to)*", _AMOUNT.sub("", text)):
        message = f'the budget "{one_line(text, 60)}" cannot be kept; write it like 4h, 2 runs, or both'
        raise Invalid([problem_at(goal, "budget", message)])
    times, runs = [n * _UNITS[unit] for n, unit in amounts if unit != "r"], [n for n, unit in amounts if unit == "r"]
    return GoalBudget(sum(times) if times else None, int(min(runs)) if runs else None)


def new_file(fields: Mapping[str, str | list[str] | None], body: str) -> str:
    lines = [f"{key}: {written(v) if isinstance(v, str) else inline(v)}" for key, v in fields.items() if v]
    return "\n".join(["---", *lines, "---", body.strip()]).rstrip() + "\n"


def problem_at(item: Task | Goal, key: str, message: str) -> Problem:
    return Problem(item.file, found.line if (found := item.matter.fields.get(key)) else 1, message)


def unknown(what: str, value: str, known: Sequence[str]) -> str:
    hint = close_match(value.casefold(), known) or f"; use {', '.join(known)}"
    return f'"{one_line(value, 60)}" is no {what}{hint}'


def _texts(matter: FrontMatter, *keys: str) -> list[str]:
    return [one_line(matter.fields[key].text, 500) if key in matter.fields else "" for key in keys]


def _lists(matter: FrontMatter, *keys: str) -> list[tuple[str, ...]]:
    return [tuple(matter.fields[key].items) if key in matter.fields else () for key in keys]
