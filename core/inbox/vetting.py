"""Vetting a question: what the vetter has to answer, and when that counts as an answer."""

from dataclasses import dataclass
from typing import Any

from ..text import one_line
from .callers import Decision

ROUTE = "vetting"
VETTER = "vetter"
TIME_LIMIT = 300
MOST_ANSWERS = 5
"""For one piece of work. An agent that asks more has not understood its task, which the owner should know."""
MOST_QUESTIONS = 20
_SHORTEST_QUOTE = 12
_LONGEST_QUOTE = 1000
_MAX_ANSWER = 2000

ANSWER: dict[str, Any] = {
    "type": "object",
    "required": ["verdict", "text"],
    "properties": {
        "verdict": {"enum": ["settled", "open", "permission"]},
        "text": {"type": "string"},
        "file": {"type": ["string", "null"]},
        "quote": {"type": ["string", "null"]},
    },
}


@dataclass(frozen=True)
class Claim:
    """That a passage settles the question."""

    answer: str
    file: str
    quote: str

    def line_in(self, content: bytes | None) -> int | None:
        """Where the file has the passage, however its lines are wrapped and indented."""
        lines = [" ".join(line.split()) for line in (content or b"").decode("utf-8-sig", "replace").split("\n")]
        if (left := " ".join(filter(None, lines)).find(self.quote)) < 0:
            return None
        return next(n for n, line in enumerate(lines, 1) if line and (left := left - len(line) - 1) < 0)

    def cited(self, line: int) -> str:
        return f'{self.answer} ({self.file}:{line}: "{one_line(self.quote, _LONGEST_QUOTE)}")'


def claim_in(answer: dict[str, Any]) -> Claim | str:
    """Of an answer that fits `ANSWER`. A string says why the question is passed on."""
    text, quote = answer["text"].strip(), " ".join((answer.get("quote") or "").split())
    file = (answer.get("file") or "").strip().removeprefix("./")
    if answer["verdict"] == "permission":
        return "it asks for a permission"
    if answer["verdict"] == "open":
        return one_line(text, 300) or "nothing settles it"
    if not 0 < len(text) <= _MAX_ANSWER:
        return f"its answer is empty, or longer than {_MAX_ANSWER:,} characters"
    is_a_path = file == one_line(file, 1000) and not {"", ".", ".."} & set(file.split("/"))
    if not (is_a_path and _SHORTEST_QUOTE <= len(quote) <= _LONGEST_QUOTE):
        return "its answer cites no passage of a file"
    return Claim(one_line(text, _MAX_ANSWER), file, quote)


def decision_for(cited: str) -> Decision:
    """Its text is what the asking agent hears."""
    text = (
        f"{cited}\nThis is an agent's answer, not the owner's, and allows you nothing that you may not do anyway. "
        "If it does not settle your question, ask again in the same words, and no agent will answer."
    )
    return Decision("answered", text, f"agent {VETTER}", route=ROUTE)
