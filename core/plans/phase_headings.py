"""Tells the headings that open a phase from those that only mention one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..documents.markdown import Block, Box, Heading, document_title
from ..errors import Problem
from .cell_text import fold
from .phase_numbers import NUMBER, canonical, parents, rank

_ORNAMENT = re.compile(r"(?::\w+:|\[[\w ]{0,12}\]|(?:step|schritt) \d+|[\d.]{1,12}(?=[\s):\ufe0f])|[\W_]){0,24}", re.I)
_NUMBERED = re.compile(rf"(phase ?[-#]?|p)({NUMBER})", re.I)
_LAST = re.compile(r"phase (?:[nx](?: ?[-+] ?\d+)?|final)\b|(?:final|last|letzte|finale) phase\b(?!\s*\w)", re.I)
_SEVERAL = re.compile(rf"(?:[-–/]| ?[&+] ?| and | und |, )(?:p|phase )?{NUMBER}(?= ?[:–—(]| - |$)", re.I)
_UNNUMBERED = re.compile(r"phase[ns]? (?:\d|(?:[a-z]|[ivx]+|one|two|three|four|five)\b|[^\s:]+:)", re.I)
_GAP = re.compile(r"(?:[.)\]](?!\w))?[\s:|·•→‐‑‒–—−-]*")
_INDIRECT = re.compile(
    rf"([^:]*?) ?[(\[]phase ({NUMBER})[)\]]\W*$|(?:[^\W\d]+ ?[:–—-]? ){{1,2}}phase ({NUMBER})(?: ?[:–—]| -) (.+)", re.I
)
_ASIDE = re.compile(
    r"\b(?:risks?|notes?|overview|summary|progress|status|log|changelog|history|appendix|tests?|testing|verification"
    r"|acceptance|criteria|review|retro\w*|results?|learn\w+|lessons|follow-?ups?|questions|future|out-of-scope"
    r"|rollback|complete\w*|done|continued|cont|checklist|risiken|notizen|hinweise|ubersicht|uberblick|anhang)\b"
)


@dataclass(frozen=True)
class Label:
    """A heading's text, taken apart."""

    number: str
    """For `Phase N` and `Final Phase`, those words."""
    title: str
    formal: bool
    """`Phase 1: Index` is; `Phase 1 notes` is not."""
    short: bool = False
    """Spelled `P1`, as priorities and percentiles are too."""


@dataclass(eq=False)
class _Section:
    heading: Heading
    label: Label | None
    above: tuple["_Section", ...]
    boxes: list[int] = field(default_factory=list[int])
    """The lines of its boxes, sub-headings included."""


@dataclass(frozen=True)
class PhaseHeading:
    line: int
    number: str
    title: str


def undecorated(text: str) -> str:
    """Without the emoji, numbering or status in front."""
    text = text[:500]
    if re.match(r"\[(?:phase ?|p)\d", text, re.I):
        return text[1:]
    ornament = _ORNAMENT.match(text)
    return text[ornament.end() :] if ornament else text


def read_label(text: str) -> Label | None:
    text = undecorated(text)
    if found := _NUMBERED.match(text):
        number, short = canonical(found[2]), len(found[1]) == 1
        if _SEVERAL.match(text, found.end()):
            return None
    elif found := _LAST.match(text):
        number, short = found[0].casefold(), False
    else:
        return None
    rest = text[found.end() :]
    gap = _GAP.match(rest)
    title = rest[gap.end() if gap else 0 :]
    return Label(number, title, formal=re.match(r" ?['’]?\w", rest) is None, short=short)


def find_phases(blocks: Sequence[Block], path: str) -> tuple[list[PhaseHeading], list[Problem]]:
    title = document_title(blocks)
    sections = _sections(blocks)
    if sections and sections[0].heading == title and _wraps_phases(sections[0], sections[1:]):
        sections[0].label = None
    _label_indirect(sections[1:] if title and len(sections) > 1 else sections, title)
    rivals: dict[str, list[tuple[_Section, Label]]] = {}
    for section in sections:
        if section.label and not _is_priority(section, section.label):
            rivals.setdefault(section.label.number, []).append((section, section.label))

    problems: list[Problem] = []
    chosen: list[tuple[_Section, Label]] = []
    for group in rivals.values():
        best = max(group, key=lambda it: (bool(it[0].boxes), not _is_aside(it[0], title), it[1].formal))
        chosen.append(best)
        for other in group:
            if other is not best and _is_duplicate(*other, *best, title):
                first, second = sorted((best[0].heading.line, other[0].heading.line))
                message = f"phase {best[1].number} already has tasks at line {first}; give this one its own number"
                problems.append(Problem(path, second, message))

    with_tasks = [label for section, label in chosen if section.boxes]
    spellings = {(label.short, label.formal) for label in with_tasks}
    chosen = [
        (section, label)
        for section, label in chosen
        if section.boxes
        or not with_tasks
        or (not _is_aside(section, title) and (label.formal or (label.short, False) in spellings))
    ]
    chosen.sort(key=lambda it: it[0].heading.line)
    problems += _unnumbered(sections, chosen, title, path)
    return _numbered(chosen), problems


def _sections(blocks: Sequence[Block]) -> list[_Section]:
    sections: list[_Section] = []
    above: tuple[_Section, ...] = ()
    for block in blocks:
        if isinstance(block, Heading):
            above = tuple(section for section in above if section.heading.level < block.level)
            sections.append(_Section(block, read_label(block.text), above))
            above += (sections[-1],)
        elif isinstance(block, Box):
            for section in above:
                section.boxes.append(block.line)
    return sections


def _label_indirect(sections: Sequence[_Section], title: Heading | None) -> None:
    """`Import (Phase 2)` and `Build Phase 2: Import` are phases when they have tasks and nothing else is phase 2."""
    labels = [(section, section.label) for section in sections if section.label]
    taken = {number for _, label in labels for number in (label.number, *parents(label.number))}
    holders = {above for section, _ in labels for above in section.above}
    for section in sections:
        if section.label or not section.boxes or section in holders or any(above.label for above in section.above):
            continue
        found = _INDIRECT.match(undecorated(section.heading.text))
        if found is None or _is_aside(section, title) or fold(found[0]).startswith("review-gate"):
            continue
        if (number := canonical(found[2] or found[3])) not in taken:
            section.label = Label(number, found[1] or found[4] or "", formal=True)


def _wraps_phases(top: _Section, rest: Sequence[_Section]) -> bool:
    """Whether a first heading such as `Phase 2 rollout` is the document's title."""
    own = top.label
    if own is None:
        return False
    inner = [
        (section, label)
        for section in rest
        if (label := section.label) and section.boxes and top in section.above and not _is_priority(section, label)
        if own.number not in parents(label.number) and (label.formal or label.number != own.number)
    ]
    if not inner or any(section.label and not section.above for section in rest):
        return False
    starts_the_series = all(rank(label.number) > rank(own.number) for _, label in inner)
    return not (own.formal and starts_the_series and top.boxes[0] < inner[0][0].heading.line)


def _is_priority(section: _Section, label: Label) -> bool:
    """`P0: must have` inside a phase is a sub-heading."""
    outer = [
        above.label for above in section.above if above.label and not above.label.short and above.heading.level > 1
    ]
    return label.short and bool(outer) and outer[-1].number not in parents(label.number)


def _is_aside(section: _Section, title: Heading | None) -> bool:
    return any(
        above.heading != title and not above.label and _ASIDE.search(fold(above.heading.text))
        for above in section.above
    )


def _is_duplicate(other: _Section, label: Label, real: _Section, real_label: Label, title: Heading | None) -> bool:
    if not other.boxes or real in other.above or other in real.above or (real_label.formal and not label.formal):
        return False
    # "Phase 2: Review" is a remark on phase 2, but "Phase 2: Review queue" is a phase.
    words = fold(label.title).removeprefix(fold(real_label.title)).strip("-")
    if _ASIDE.fullmatch(words) or words == "review-gate" or (not label.formal and _ASIDE.search(words)):
        return False
    if other.above == real.above:
        return True
    return not _is_aside(other, title) and (fold(label.title) != fold(real_label.title) or not label.title)


def _unnumbered(
    sections: Sequence[_Section], chosen: Sequence[tuple[_Section, Label]], title: Heading | None, path: str
) -> list[Problem]:
    """Headings such as `Phase B`, whose tasks would otherwise be lost."""
    phases = {section for section, _ in chosen}
    holders = {above for section in phases for above in section.above}
    return [
        Problem(path, section.heading.line, f'"{section.heading.text}" needs one number, as in "Phase 2: Title"')
        for section in sections
        if section.boxes and not section.label and _UNNUMBERED.match(undecorated(section.heading.text))
        if section not in holders and phases.isdisjoint(section.above) and not _is_aside(section, title)
    ]


def _numbered(chosen: Sequence[tuple[_Section, Label]]) -> list[PhaseHeading]:
    highest = max((rank(label.number)[0] for _, label in chosen if label.number[0].isdigit()), default=0)
    found: list[PhaseHeading] = []
    for section, label in chosen:
        number = label.number
        if not number[0].isdigit():
            highest += 1
            number = str(highest)
        found.append(PhaseHeading(section.heading.line, number, label.title))
    return found
