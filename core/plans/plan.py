"""A plan: a Markdown file of phases, each with tasks to tick."""

import re
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import PurePosixPath

from ..documents.markdown import Block, Heading, Unreadable, document_title, read_blocks
from ..errors import Problem
from ..scheduling.cycles import find_cycle, spell_cycle
from .phase_headings import find_phases
from .phase_numbers import Numbering
from .plan_tables import read_tables
from .plan_tasks import PlanTask, assign_tasks

MAX_PHASES = 2_000


@dataclass(frozen=True)
class Phase:
    number: str
    title: str
    line: int
    tasks: tuple[PlanTask, ...] = ()
    """Those that count here: its own, its review gate's and those deferred to it."""
    depends_on: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    serial: tuple[str, ...] = ()
    model: str | None = None
    gates: tuple[str, ...] = ()
    """Depends-on entries that are not phases."""
    row: int | None = None
    """The line of its row in the dependency table."""
    text: str = field(default="", compare=False, repr=False)
    """All that stands under its heading, up to the next phase."""

    @property
    def done(self) -> int:
        return sum(task.done for task in self.tasks)

    @property
    def total(self) -> int:
        return len(self.tasks)

    @property
    def ticked(self) -> bool:
        return 0 < self.total == self.done


@dataclass(frozen=True)
class Plan:
    path: str
    title: str
    phases: tuple[Phase, ...] = ()
    problems: tuple[Problem, ...] = ()
    numbering: Numbering = field(default_factory=Numbering, compare=False, repr=False)

    def phase(self, number: str) -> Phase | None:
        return self._by_number.get(number)

    def tasks_of(self, numbers: Iterable[str]) -> list[PlanTask]:
        return [task for number in numbers if (phase := self.phase(number)) for task in phase.tasks]

    @property
    def has_dependency_table(self) -> bool:
        return any(phase.row for phase in self.phases)

    @cached_property
    def _by_number(self) -> dict[str, Phase]:
        return {phase.number: phase for phase in self.phases}


# Each look at a board, and each of its lanes, reads the same text.
@lru_cache(maxsize=32)
def read_plan(text: str, path: str) -> Plan:
    """Never raises: what is wrong with the file is in `Plan.problems`."""
    blocks = read_blocks(text)
    top = document_title(blocks)
    headings, problems = find_phases(blocks, path)
    problems += [Problem(path, block.line, block.reason) for block in blocks if isinstance(block, Unreadable)]
    opens_series = top and len(headings) > 1 and headings[0].line == top.line
    title = top.text if top and top.text and not opens_series else PurePosixPath(path).stem
    if len(headings) > MAX_PHASES:
        message = f"a plan may have {MAX_PHASES:,} phases; split this one"
        return Plan(path, title, problems=(Problem(path, headings[MAX_PHASES].line, message),))
    if not headings:
        missing = Problem(path, 1, 'no phases found; a phase is a heading such as "## Phase 1: Title"')
        return Plan(path, title, problems=tuple(sorted(problems)) or (missing,))

    tasks, numbering, task_problems = assign_tasks(blocks, headings, path)
    terms, table_problems = read_tables(blocks, numbering, path)
    problems += task_problems + table_problems
    lines = re.split(r"\r\n|\r|\n", text)
    ends = _section_ends(blocks, {heading.line for heading in headings})
    phases = tuple(
        Phase(
            number=heading.number,
            title=heading.title,
            line=heading.line,
            tasks=tuple(tasks[heading.number]),
            depends_on=tuple(dict.fromkeys(own.depends_on)),
            writes=tuple(dict.fromkeys(own.writes)),
            serial=tuple(dict.fromkeys(own.serial)),
            model=own.model,
            gates=tuple(dict.fromkeys(own.gates)),
            row=own.line,
            text="\n".join(lines[heading.line : ends[heading.line]]),
        )
        for heading in headings
        if (own := terms.get(heading.number))
    )
    if cycle := find_cycle({phase.number: phase.depends_on for phase in phases}):
        problems.append(Problem(path, terms[cycle[0]].line or 1, spell_cycle([f"P{number}" for number in cycle])))
    return Plan(path, title, phases, tuple(sorted(set(problems))), numbering)


def _section_ends(blocks: Sequence[Block], phases: Set[int]) -> dict[int, int | None]:
    """By the line of a phase's heading, its last line. None for the end of the file."""
    ends: dict[int, int | None] = dict.fromkeys(phases)
    current: Heading | None = None
    for heading in (block for block in blocks if isinstance(block, Heading)):
        if current and (heading.level <= current.level or heading.line in phases):
            ends[current.line], current = heading.line - 1, None
        current = heading if heading.line in phases else current
    return ends
