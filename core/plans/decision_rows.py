"""The owner's answers as rows of a plan's Decisions table."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..documents.markdown import read_blocks
from ..text import one_line, plain
from .cell_text import columns_in, fold
from .decisions_table import decisions_table, inserted, lines_of, with_table

MAX_QUESTION = 300
MAX_ANSWER = 2_000

_COLUMNS = {
    "decision": r"(?:\w+-)?(?:decisions?|\w*entscheidung(?:en)?)|answer|antwort|choice|chosen|outcome|ergebnis|wahl",
    "question": r"question|frage|topic|thema|subject|issue|area|bereich",
    "who": r"(?:decided-|entschieden-)?(?:by|von)|who|wer|owner|decider|entscheider",
    "date": r"date|datum|when|wann|decided(?:-on)?",
    "why": r"why|warum|rationale|reasons?|reasoning|grund|begr(?:u|ue)ndung|notes?|source|quelle",
    "number": r"|id|no|nr|ref",
    "phase": r"phase[ns]?",
}
_MARKUP = re.compile(r"[\\|<\[`]|&(?=#?\w+;)")
_COMMON = frozenset(
    {"which", "what", "when", "where", "should", "shall", "would", "with", "that", "this", "owner", "welche", "soll"}
)


@dataclass(frozen=True)
class DecisionRow:
    request: int
    question: str
    answer: str
    who: str
    date: str
    phases: tuple[str, ...] = ()
    recorded: bool = False
    """It had its row once. If that has been reworded or removed since, someone meant it."""


def with_answers(text: str, answers: Sequence[DecisionRow], earlier: Sequence[str] = ()) -> str | None:
    """None if the plan cannot take a table. `earlier` are versions of it whose rows are not this work's."""
    own = _rows(text)
    for version in earlier:
        own &= _rows(text) - _rows(version)
    missing = [answer for answer in _unstated(answers, list(own.elements())) if not answer.recorded]
    if not missing:
        return text
    text = with_table(text)
    if (table := decisions_table(read_blocks(text))) is None:
        return None
    lines = lines_of(text)
    rule = lines[table.line]
    margin = rule[: len(rule) - len(rule.lstrip(" \t>"))]
    rows = [f"{margin}| {' | '.join(map(_escaped, _cells(table.header, answer)))} |" for answer in missing]
    return inserted(lines, table.line + 1 + len(table.rows), rows)


def _rows(text: str) -> Counter[str]:
    table = decisions_table(read_blocks(text))
    return Counter(fold(" ".join(cell.typed for cell in row.cells)) for row in (table.rows if table else ()))


def _unstated(answers: Sequence[DecisionRow], rows: list[str]) -> list[DecisionRow]:
    """A row stands for one answer only, so an answer that the owner changes and changes back has three."""
    left = list(answers)
    for states in (_quotes, _rewords):
        for answer in list(left):
            if (row := next((row for row in rows if states(row, answer)), None)) is not None:
                rows.remove(row)
                left.remove(answer)
    return left


def _quotes(row: str, answer: DecisionRow) -> bool:
    question, said = map(fold, _words(answer))
    return _has(row, question) and _has(_beside(row, question), said)


def _rewords(row: str, answer: DecisionRow) -> bool:
    """As an agent would write it. In doubt it does not, since a second row does less harm than none."""
    question, said = map(fold, _words(answer))
    if len(said) < 4 or not _has(_beside(row, question), said):
        return False
    subject = {word for word in question.split("-") if len(word) > 3} - _COMMON - set(said.split("-"))
    return said.count("-") > 1 or not subject.isdisjoint(row.split("-"))


def _beside(row: str, question: str) -> str:
    """A question often names the choices."""
    return f"-{row}-".replace(f"-{question}-", "-", 1)


def _has(row: str, words: str) -> bool:
    return not words or f"-{words}-" in f"-{row}-"


def _words(answer: DecisionRow) -> tuple[str, str]:
    said = plain(answer.answer).strip()
    return one_line(answer.question, MAX_QUESTION), said if len(said) <= MAX_ANSWER else f"{said[:MAX_ANSWER]}…"


def _cells(header: Sequence[str], answer: DecisionRow) -> list[str]:
    """What has no column of its own goes along in another."""
    at = columns_in(header, _COLUMNS)
    if "decision" not in at:
        index = next((index for index in range(len(header)) if index not in at.values()), at.get("question", 0))
        at = {role: column for role, column in at.items() if column != index} | {"decision": index}
    question, said = _words(answer)
    source = ", ".join(value for role, value in (("who", answer.who), ("date", answer.date)) if role not in at)
    decision = said if "question" in at else f"{question} → {said}"
    values = {
        "decision": decision if "why" in at or not source else f"{decision} ({source})",
        "question": question,
        "who": answer.who,
        "date": answer.date,
        "why": source,
        # The next free number would be the same in every lane.
        "number": f"R{answer.request}",
        "phase": ", ".join(f"P{number}" for number in answer.phases),
    }
    by_column = {column: values[role] for role, column in at.items()}
    return [by_column.get(index, "") for index in range(len(header))]


def _escaped(cell: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", cell).replace("\n", "<br>")
