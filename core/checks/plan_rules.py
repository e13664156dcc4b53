"""The rules about plans and boards. Only what a change brings can fail; what was there before warns at most."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePosixPath

from ..documents.markdown import BOX, read_blocks
from ..errors import Invalid, Problem
from ..plans.board import is_board, read_board
from ..plans.board_table import lane_tables, read_rows
from ..plans.cell_text import fold
from ..plans.phase_numbers import NUMBER, parents
from ..plans.plan import Phase, Plan
from ..plans.plan_tasks import PlanTask
from ..plans.reading import OWN_FORMAT, read_plan
from .rules import RuleResult, Versions, lines_of

_ARROW = re.compile(rf"(?:→|⟶|➔|➡\ufe0f?|->)[ *_]{{0,4}}(?:phase ?|p){NUMBER}(?![*_). ]*$)", re.I)
_CODE = re.compile(r"`[^`]*`")
_WAIVER = re.compile(r"[\s>*_+-]*(?:no review[ -]?gate|kein review[ -]?gate)\b[^:]{0,20}:\W*\w", re.I)
# Parsing is slow, and a file without these needs none.
_A_TASK = re.compile(rf"[-*+.)]\s+{BOX.pattern}")
_LANES = re.compile(r"#.{0,99}(?:lanes|spuren)|(?:lanes|spuren).{0,500}[\r\n][ >]*[=-]+[ \t]*[\r\n]", re.I)

_Found = tuple[str, bool, Problem]
"""The rule's name, whether it fails, and why."""


def plan_rules(
    files: Mapping[str, Versions], load: Callable[[str], str | None], review_gates: bool | None = None
) -> list[RuleResult]:
    """The rules that apply to any of these Markdown files."""
    read: dict[str, list[str]] = {}
    found: list[_Found] = []
    for path, file in files.items():
        text = file.after[0]
        if plan := _plan_in(text, path):
            before = read_plan(file.before or "", path)
            known = {problem.message for problem in before.problems}
            read.setdefault("plans", []).append(path)
            found += [("plans", problem.message not in known, problem) for problem in plan.problems]
            if plan.format is OWN_FORMAT:
                for name in ("review gates", "deferred tasks"):
                    read.setdefault(name, []).append(path)
                found += _of_phases(before, plan, lines_of(text), review_gates)
        if _is_a_board(text):
            read.setdefault("board rows", []).append(path)
            found += _of_board(path, file, load)
    return [
        RuleResult(
            name,
            [problem for rule, fails, problem in found if rule == name and fails],
            [problem for rule, fails, problem in found if rule == name and not fails],
            paths,
        )
        for name, paths in read.items()
    ]


def _plan_in(text: str, path: str) -> Plan | None:
    plan = read_plan(text, path) if _A_TASK.search(text) else None
    if not (plan and any(phase.tasks for phase in plan.phases)):
        return None
    # Any README with boxes reads as a checklist, so another tool's format counts only in its usual place.
    return plan if plan.format is OWN_FORMAT or any(map(PurePosixPath(path).match, plan.format.places)) else None


def _is_a_board(text: str) -> bool:
    return "|" in text and _LANES.search(text) is not None and is_board(text)


def _of_phases(before: Plan, plan: Plan, lines: list[str], review_gates: bool | None) -> Iterator[_Found]:
    settled = _settled(plan, lines)
    for phase in _new_phases(before, plan) if (bool(settled) if review_gates is None else review_gates) else ():
        if _own_tasks(phase) and not _is_covered(plan, phase, settled):
            how = f'add "**Review gate Phase {phase.number}:**" with its boxes, or "**No review gate:** the reason"'
            yield "review gates", True, Problem(plan.path, phase.line, f"the new phase has no review gate; {how}")

    old = {task.text for phase in before.phases for task in phase.tasks}
    for phase in plan.phases:
        left = [task for task in phase.tasks if not task.done and task.written_in == phase.number]
        for task in (task for task in left if _ARROW.search(_CODE.sub("code", task.text))):
            message = "an arrow defers a task only at the end of its line; move it there, or put it in backticks"
            yield "deferred tasks", task.text not in old, Problem(plan.path, task.line, message)
        was = before.phase(phase.number)
        built = was and _own_tasks(was) and all(task.done for task in _own_tasks(was)) and phase.done <= was.done
        if built and left:
            message = f"the tasks of phase {phase.number} are merged, and this box is still open; tick it or defer it"
            yield "deferred tasks", False, Problem(plan.path, left[0].line, message)


def _own_tasks(phase: Phase) -> list[PlanTask]:
    return [task for task in phase.tasks if not task.gate and task.written_in == phase.number]


def _settled(plan: Plan, lines: list[str]) -> set[str]:
    """The phases that have a review gate, or say why they need none."""
    ends = [*(phase.line - 1 for phase in plan.phases[1:]), len(lines)]
    return {
        phase.number
        for phase, end in zip(plan.phases, ends, strict=True)
        if any(task.gate for task in phase.tasks) or any(map(_WAIVER.match, lines[phase.line : end]))
    }


def _is_covered(plan: Plan, phase: Phase, settled: set[str]) -> bool:
    """The gate of a container counts in its last sub-phase, and is that of them all."""
    families = (plan.numbering.members.get(parent, ()) for parent in parents(phase.number))
    return phase.number in settled or any(phase.number in family and family[-1] in settled for family in families)


def _new_phases(before: Plan, plan: Plan) -> list[Phase]:
    """Neither a new number nor a new title makes a phase new."""
    old, now = ({fold(phase.title) for phase in each.phases} - {""} for each in (before, plan))
    retitled = {phase.number for phase in before.phases if fold(phase.title) not in now}
    return [phase for phase in plan.phases if fold(phase.title) not in old and phase.number not in retitled]


def _of_board(path: str, file: Versions, load: Callable[[str], str | None]) -> Iterator[_Found]:
    text, old = file.after[0], {_row(line) for line in lines_of(file.before or "")}
    new = {number for number, line in enumerate(lines_of(text), 1) if _row(line) not in old}
    try:
        read_board(text, path, load)
    except Invalid as invalid:
        yield from (("board rows", each.file == path and each.line in new, each) for each in invalid.problems)
    for row in read_rows(lane_tables(read_blocks(text)), path)[0]:
        if row.line in new and not fold(row.phases.text):
            message = 'this row names no phase, and so takes its whole plan; write P1, P1–P3 or "all"'
            yield "board rows", False, Problem(path, row.line, message)


def _row(line: str) -> str:
    """Aligning a table's columns anew edits no row."""
    return "".join(line.split())
