"""Gives each checkbox of a plan to its phase."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..documents.markdown import Block, Box, Heading, Paragraph
from ..errors import Problem
from .phase_headings import PhaseHeading, read_label, undecorated
from .phase_numbers import NUMBER, Numbering, UnknownPhase, canonical, parents

_PHASE = rf"(?:phase ?|p)({NUMBER})"
_GATE = re.compile(
    rf"(?:{_PHASE}[ :–—-]{{1,3}})?review[ -]?gates?\b(?:[ :(–—-]{{1,3}}(?:for |für )?(?:phase ?|p)?({NUMBER})\)?)?",
    re.I,
)
_DEFERRAL = re.compile(rf"(`)?(?:→|⟶|➔|➡\ufe0f?|->)[ *_]{{0,4}}{_PHASE}(?(1)`)[*_). ]{{0,6}}$", re.I)
_CONTINUED = re.compile(r"\b(?:continued|cont|fortsetzung)\b", re.I)


@dataclass(frozen=True)
class PlanTask:
    text: str
    done: bool
    line: int
    written_in: str
    """The phase under whose heading it stands, which for a deferred task is not the one it counts in."""
    gate: bool = False


@dataclass(frozen=True)
class _Place:
    level: int = 0
    phase: str | None = None
    gate: str | None = None
    """The phase whose review gate this is."""


def assign_tasks(
    blocks: Sequence[Block], headings: Sequence[PhaseHeading], path: str
) -> tuple[dict[str, list[PlanTask]], Numbering, list[Problem]]:
    """The tasks of each phase. A heading that only holds sub-phases is no phase, and has no entry."""
    placed = list(_place_boxes(blocks, headings))
    numbering = _numbering(blocks, headings, {place.phase for _, place in placed if place.phase and not place.gate})
    tasks: dict[str, list[PlanTask]] = {number: [] for number in numbering.order}
    problems: list[Problem] = []

    def home(number: str) -> str:
        return number if number in tasks else numbering.resolve(number)[-1]

    for box, place in placed:
        lines = [line.strip() for line in re.sub(r"<!--[^<]*?-->", "", box.source).split("\n")]
        deferral = _DEFERRAL.search(lines[-1]) or _DEFERRAL.search(lines[0])
        target = canonical(deferral[2]) if deferral else place.gate or place.phase
        if target is None:
            continue
        try:
            written_in = home(place.phase or place.gate or target)
            tasks[home(target)].append(
                PlanTask(" ".join(lines).strip(), box.done, box.line, written_in, bool(place.gate))
            )
        except UnknownPhase as error:
            what = "this task is deferred to" if deferral else "this task's review gate names"
            problems.append(Problem(path, box.line, f"{what} an {error}"))
    return tasks, numbering, problems


def _place_boxes(blocks: Sequence[Block], headings: Sequence[PhaseHeading]) -> Iterator[tuple[Box, _Place]]:
    opens = {heading.line: heading.number for heading in headings}
    numbers = set(opens.values())
    stack = [_Place()]
    for block in blocks:
        if isinstance(block, Heading):
            before = stack[-1]
            while stack[-1].level >= block.level:
                before = stack.pop()
            label = read_label(block.text)
            if block.line in opens:
                stack.append(_Place(block.level, opens[block.line]))
            elif gate := _gate(block.text, stack[-1].phase or (before.phase if before.level == block.level else None)):
                stack.append(_Place(block.level, stack[-1].phase, gate))
            elif label and label.number in numbers and _CONTINUED.search(label.title):
                stack.append(_Place(block.level, label.number))
            else:
                stack.append(_Place(block.level, stack[-1].phase, None if stack[-1].phase else stack[-1].gate))
        elif isinstance(block, Paragraph):
            stack[-1] = _after_label(block.text.rpartition("\n")[2], _after_label(block.text, stack[-1]))
        elif isinstance(block, Box):
            # With no blank line above it, a label is the last line of the task before.
            source, _, last = block.source.rpartition("\n")
            after = _after_label(last, stack[-1]) if source else stack[-1]
            yield (block if after == stack[-1] else replace(block, source=source)), stack[-1]
            stack[-1] = after


def _gate(text: str, current: str | None) -> str | None:
    found = _GATE.match(undecorated(text))
    if found is None:
        return None
    return canonical(number) if (number := found[1] or found[2]) else current


def _after_label(text: str, place: _Place) -> _Place:
    text = undecorated(text.partition("\n")[0]).replace("*", "").strip()
    found, gate = _GATE.match(text), _gate(text, place.phase)
    if found is None or gate is None:
        return place
    rest = text[found.end() :].strip()
    # "Review gate Phase 1 must have passed." is a sentence, and claims no boxes.
    is_label = not rest or rest.endswith(":") or (place.phase in (gate, None) and not rest[0].isalnum())
    return replace(place, gate=gate) if is_label else place


def _numbering(blocks: Sequence[Block], headings: Sequence[PhaseHeading], with_boxes: set[str]) -> Numbering:
    titles = {heading.number: heading.title for heading in headings}
    levels = {block.line: block.level for block in blocks if isinstance(block, Heading)}
    depth = {heading.number: levels[heading.line] for heading in headings}
    containers = {parent for number in titles for parent in parents(number)} - with_boxes
    order = tuple(number for number in titles if number not in containers)
    members: dict[str, list[str]] = {}
    for number in order:
        # Phase 2.5 beside Phase 2 was squeezed in after it, and is no part of it.
        holders = [parent for parent in parents(number) if parent in containers or depth[parent] < depth[number]]
        for name in (number, *holders):
            members.setdefault(name, []).append(number)
    return Numbering(titles, {name: tuple(numbers) for name, numbers in members.items()}, order)
