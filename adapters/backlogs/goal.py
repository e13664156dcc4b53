"""A goal's task files as a backlog."""

import asyncio
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from ...core.errors import Invalid, Refusal
from ...core.scheduling.work import Work
from ...core.tickets.status_updates import Posting, progress_note
from ...core.tickets.task_fields import has_note, section, with_field, with_note
from ...core.tickets.task_files import SETTINGS, Goal, Task, allowance, read_goal, read_task
from ...core.tickets.task_graph import Planning
from ...core.tickets.ticket import MAX_TICKETS, Ticket, ranked, work_of
from ..git.claims import Claims
from ..project.files import read_text
from ..project.task_files import PlanningFiles
from .protocol import MAX_NOTES, Background, TicketList
from .task_commits import ByPullRequest, Sharing

PROGRESS = "Progress"
_MOVES = {
    "started": (("open",), "in-progress"),
    "merged": (("open", "in-progress", "blocked", "decision"), "review"),
    "released": (("in-progress",), "open"),
}
"""By stage: from which statuses, and to which."""


@dataclass(frozen=True)
class GoalBacklog:
    planning: PlanningFiles
    name: str
    sharing: Sharing
    claims: Claims
    inside: str | None
    """Where the planning root is in the code's repository, if it is there: empty, or ending in a slash."""
    every = None
    version = ""

    @property
    def file(self) -> str:
        return self.planning.layout.goal_file(self.name)

    @property
    def own_files(self) -> list[str]:
        """The directories and the settings of its tasks and goals, if they are in the code's repository."""
        names = (f"{self.planning.layout.tasks}/", f"{self.planning.layout.goals}/", SETTINGS)
        return [] if self.inside is None else [self.inside + name for name in names]

    @property
    def writes(self) -> list[str]:
        return [self.sharing.described]

    async def catch_up(self) -> None:
        await self.sharing.catch_up()

    async def read(self) -> TicketList:
        planning = await asyncio.to_thread(self.planning.read)
        planning.require_sound()
        goal = planning.goal(self.name)
        if len(goal.scope) > MAX_TICKETS:
            raise Refusal(f"the goal has more than the limit of {MAX_TICKETS:,} tasks", "split it")
        wanted = {id: planning.tasks[id] for own in goal.scope for id in (own, *planning.tasks[own].depends)}
        planning = replace(planning, tasks={**planning.tasks, **await self._up_to_date(wanted)})
        tickets = ranked(planning.ticket(planning.tasks[id], goal) for id in goal.scope)
        keys = {key for ticket in tickets for key in (ticket.key, *(blocker.key for blocker in ticket.unmet))}
        budget = [f"within the goal's budget, {goal.budget}"] if goal.budget else []
        return TicketList(
            {ticket.key: ticket for ticket in tickets},
            closed=goal.closed,
            allowance=allowance(goal),
            remarks=(*budget, *(f"warning: {each}" for each in planning.slips(goal)[:MAX_NOTES])),
            files=tuple(str(self.planning.root / planning.tasks[key].file) for key in sorted(keys)),
        )

    async def ticket(self, key: str) -> Ticket | None:
        if (task := self.planning.task(key)) is None:
            return None
        before = {id: found for id in task.depends if (found := self.planning.task(id))}
        planning = Planning(await self._up_to_date({**before, key: task}), {}, {})
        if len(before) < len(task.depends):
            raise Invalid([problem for problem in planning.problems if problem.file == task.file])
        ticket = planning.ticket(planning.tasks[key], goal := self.goal())
        return ticket if key in goal.scope else replace(ticket, held=f"it is not in the scope of the goal {self.name}")

    async def _up_to_date(self, tasks: Mapping[str, Task]) -> dict[str, Task]:
        """A checkout that is behind, or on another branch, must not offer what is merged nor merge what is dropped."""
        by_file, found = {self.planning.root / task.file: task for task in tasks.values()}, dict(tasks)
        for file, newer in (await self.sharing.newer(by_file.keys())).items():
            task = by_file[file]
            before, now = (
                text and read_task(text.decode("utf-8-sig", "replace"), task.file).status
                for text in (newer.before, newer.now)
            )
            # A status that a person has set in the checkout is the newest of all.
            if now and now != before and task.status in (before, "in-progress"):
                found[task.id] = replace(task, status=now)
        return found

    def goal(self) -> Goal:
        return read_goal(read_text(self.planning.root / self.file, self.file) or "", self.file, self.name)

    def key(self, typed: str) -> str | None:
        return None if "/" in typed or "\0" in typed else typed

    def work(self, ticket: Ticket, lane: str | None = None) -> Work:
        layout = self.planning.layout
        ours = [layout.task_file("*"), layout.goal_file("*"), SETTINGS] if self.inside is not None else []
        work = work_of(ticket, str(self.planning.root), lane)
        return work.model_copy(update={"off_limits": tuple(f"{self.inside}{pattern}" for pattern in ours)})

    async def background(self, ticket: Ticket) -> Background:
        before = filter(None, (self.planning.task(blocker.key) for blocker in ticket.blockers[:MAX_NOTES]))
        notes = {task.id: note for task in before if (note := section(task.matter.body, PROGRESS))}
        goal = self.goal()
        return Background([], notes, f"{goal.title}\n\n{goal.matter.body}".strip() if goal.matter.end else "")

    def files(self, key: str) -> tuple[str, ...]:
        return (self.planning.layout.task_file(key),)

    async def post(self, key: str, claim: str, before: Posting | None, after: Posting) -> None:
        file = self.planning.layout.task_file(key)
        stage = "started" if after.stage == "published" else after.stage

        def change(text: str) -> str:
            if before == after and has_note(text, progress_note(after)):
                return text
            sources, target = _MOVES.get(stage, ((), ""))
            if read_task(text, file).status in sources:
                text = with_field(text, file, "status", target)
            return with_note(text, PROGRESS, progress_note(after)) if after.is_final else text

        if (before is None or after.is_final) and self.planning.task(key):
            self.planning.edit(file, change)

    def begin(self, thread: str, states: Collection[str]) -> None:
        def change(text: str) -> str:
            if read_goal(text, self.file, self.name).state not in states:
                return text
            return with_field(with_field(text, self.file, "state", "running"), self.file, "thread", thread)

        self.planning.edit(self.file, change)

    def end(self, state: str, note: str) -> None:
        """A state that a person has set meanwhile stays."""

        def change(text: str) -> str:
            if read_goal(text, self.file, self.name).state == "running":
                text = with_field(text, self.file, "state", state)
            return with_note(text, "Runs", note)

        self.planning.edit(self.file, change)

    async def share(self, files: Collection[str]) -> bool:
        own = self._tasks_in(files)
        # Or our `in-progress` would conflict with what a person has set on the forge.
        for id, task in (await self._up_to_date(own) if isinstance(self.sharing, ByPullRequest) else own).items():
            if task.status != own[id].status:
                self.planning.set(task.file, {"status": task.status})
        return await self.sharing.share([self.planning.root / file for file in files], self.message(files))

    def message(self, files: Collection[str]) -> str:
        moved = [f"{task.id}: {task.status}" for task in self._tasks_in(files).values()]
        if self.file in files:
            moved.append(f"goal {self.name}: {self.goal().state}")
        return f"Update the tasks of the goal {self.name}\n\n" + "".join(f"- {line}\n" for line in moved)

    def _tasks_in(self, files: Collection[str]) -> dict[str, Task]:
        ids = (file.removeprefix(f"{self.planning.layout.tasks}/").removesuffix(".md") for file in sorted(files))
        return {id: task for id in ids if (task := self.planning.task(id))}
