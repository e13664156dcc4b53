"""Reads a plan's dependency table and model table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..documents.markdown import STRAY_ROW, Block, Cell, Heading, MarkdownTable, Row, StrayRow
from ..errors import Problem
from ..scheduling.writes import BadPattern
from .cell_text import columns_in, fold, is_nothing, model_name, without_remarks
from .phase_numbers import Numbering, UnknownPhase
from .phase_refs import named_phases, prerequisites
from .writes_cell import read_writes

_COLUMNS = {
    "phase": r"phase[ns]?(?:-(?:no|nr|number|id|name))?",
    "depends": (
        r"(?:depend|deps|requires|needs|prereq|blocked-by|(?:starts?-)?after|waits?-"
        r"|hangt|haengt|abhang|abhaeng|voraussetz|setzt-voraus|benotigt|braucht|(?:startet-)?nach$).*"
    ),
    "blocks": r"blocks|unblocks|blockiert",
    "writes": r"(?:write|schreib).*",
    "serial": r"(?:serial|seriell|serien|marker).*",
    "model": r"(?:recommended-|empfohlenes-)?modell?(?:-?(?:id|recommendation|empfehlung))?",
}
_EARLIER = frozenset({"all", "all-phases", "all-previous", "all-previous-phases", "all-above", "alle"})


@dataclass
class Terms:
    """What the tables say about one phase."""

    line: int | None = None
    """Its row in the dependency table."""
    depends_on: list[str] = field(default_factory=list[str])
    gates: list[str] = field(default_factory=list[str])
    writes: list[str] = field(default_factory=list[str])
    serial: list[str] = field(default_factory=list[str])
    model: str | None = None


def read_tables(blocks: Sequence[Block], numbering: Numbering, path: str) -> tuple[dict[str, Terms], list[Problem]]:
    terms = {number: Terms() for number in numbering.order}
    problems: list[Problem] = []
    rows: list[tuple[tuple[str, ...], Row, Mapping[str, int]]] = []
    after_table = False
    for block in blocks:
        if isinstance(block, Heading):
            after_table = False
        elif isinstance(block, StrayRow) and (
            after_table or {"phase", "depends"} <= columns_in(block.text.split("|"), _COLUMNS).keys()
        ):
            problems.append(Problem(path, block.line, STRAY_ROW))
        elif isinstance(block, MarkdownTable):
            columns = _table_columns(block)
            after_table = bool(columns)
            for row in block.rows if columns else ():
                try:
                    rows.append((_subjects(row, columns, numbering), row, columns))
                except UnknownPhase as error:
                    problems.append(Problem(path, row.line, str(error)))

    names = _names(numbering)
    # A sub-phase's own row comes before its parent's, and so has the say on the model.
    for subjects, row, columns in sorted(rows, key=lambda it: len(it[0])):
        try:
            _apply(subjects, row, columns, terms, numbering, names)
        except (UnknownPhase, BadPattern) as error:
            problems.append(Problem(path, row.line, str(error)))
    return terms, problems


def _table_columns(table: MarkdownTable) -> dict[str, int]:
    """Empty for a table about something else."""
    columns = columns_in(table.header, _COLUMNS)
    if any(fold(text) in ("lane", "spur", "task", "aufgabe") for text in table.header):
        return {}
    firsts = [row.cells[0].text for row in table.rows]
    numbered = fold(table.header[0]) in ("", "no", "nr", "id") and all(re.match(r"P?\d", text) for text in firsts)
    if numbered and "phase" in columns:
        columns["number"] = 0
    elif {"depends", "writes"} <= columns.keys() or (
        firsts and all(re.match(r"(?:Phase |P)\d", text) for text in firsts)
    ):
        columns.setdefault("phase", 0)
    return columns if "phase" in columns and columns.keys() - {"phase", "number"} else {}


def _subjects(row: Row, columns: Mapping[str, int], numbering: Numbering) -> tuple[str, ...]:
    cell = row.cell(columns["phase"])
    refs = named_phases(cell, numbering.titles) or named_phases(row.cell(columns.get("number")), numbering.titles)
    if not refs and fold(cell.text) in ("all", "all-phases", "alle"):
        return numbering.order
    # A model table may have rows for reviews and the like, but a dependency must not get lost.
    if not refs and any(not is_nothing(row.cell(columns.get(role)).text) for role in ("depends", "writes", "serial")):
        raise UnknownPhase(f'"{cell.text}" is no phase of this plan; start the row with a phase\'s number')
    found = (number for ref in refs if ref.first for number in numbering.resolve(ref.first, ref.last))
    return tuple(dict.fromkeys(found))


def _names(numbering: Numbering) -> dict[str, str | None]:
    """The words that stand for phases in Depends on. None is every earlier phase."""
    by_title: dict[str, list[str]] = {}
    for number, title in numbering.titles.items():
        by_title.setdefault(fold(without_remarks(title)), []).append(number)
    names: dict[str, str | None] = dict.fromkeys(_EARLIER)
    return names | {title: numbers[0] for title, numbers in by_title.items() if title and len(numbers) == 1}


def _apply(
    subjects: Sequence[str],
    row: Row,
    columns: Mapping[str, int],
    terms: Mapping[str, Terms],
    numbering: Numbering,
    names: Mapping[str, str | None],
) -> None:
    cells = {role: row.cell(columns.get(role)) for role in _COLUMNS}
    writes = read_writes(cells["writes"])
    for index, number in enumerate(subjects):
        own = terms[number]
        own.writes += writes
        own.serial += _markers(cells["serial"])
        own.model = own.model or model_name(cells["model"].text)
        if "blocks" in columns:
            own.line = own.line or (None if "depends" in columns else row.line)
            for ref in prerequisites(cells["blocks"], numbering.titles, ()).refs:
                for later in numbering.resolve(ref.first, ref.last) if ref.first and not ref.href else ():
                    terms[later].depends_on.append(number)
        if "depends" in columns:
            if own.line is None:
                own.line = row.line
                own.depends_on += subjects[max(index - 1, 0) : index]
            needs, gates = _depends_on(number, cells["depends"], numbering, names)
            own.depends_on += [need for need in needs if len(subjects) == 1 or need not in subjects]
            own.gates += gates


def _depends_on(
    number: str, cell: Cell, numbering: Numbering, names: Mapping[str, str | None]
) -> tuple[list[str], list[str]]:
    found = prerequisites(cell, numbering.titles, names)
    needs: list[str] = []
    gates = list(found.gates)
    for ref in found.refs:
        if ref.href:
            # Only a board can follow a link to another plan.
            gates.append(" ".join(cell.text.split()))
            continue
        first = ref.first or names[ref.name or ""]
        phases = numbering.resolve(first, ref.last) if first else numbering.order
        is_among = number in phases and (first != number or ref.last is not None)
        needs += phases[: phases.index(number)] if is_among else phases
    return needs, gates


def _markers(cell: Cell) -> list[str]:
    parts = re.split(r"[,;\n+]| and | und | / ", without_remarks(cell.text))
    return [" ".join(part.casefold().split()) for part in parts if not is_nothing(part)]
