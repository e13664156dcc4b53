"""What a night does about each thing that would wait for a person."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Literal

from ..text import one_line
from .callers import Decision, RequestKind

Handling = Literal["assume", "deny", "set aside"]

ROUTE = "night"
MOST_PER_WORK = 200
"""Assumptions and denials. An agent that gets this far is going in circles."""
BRIEF = (
    "\n\n# Tonight\n\nThe owner is away until the morning. Still put each real decision through `laneherd ask`, with "
    "what you recommend: it returns at once, and the owner reads it later. Whatever needs a permission is denied."
)
_BY = "the night"
_MAX_CHOICE = 500
_MAX_QUESTION = 2000
_CHOICE = re.compile(r"(?im)^[ \t>*_`#-]*assum(?:ption|ed)[ \t#]*(\d{1,17})?[ \t*_`]*[:–—-][ \t*]*(\S.*)$")


def handling_of(kind: RequestKind, topic: str) -> Handling:
    """It never approves: what only a person can vouch for stays unmerged."""
    if topic == "ask" or (topic, kind) == ("dialog", "question"):
        return "assume"
    return "deny" if topic in ("dialog", "writes") else "set aside"


def decision_for(handling: Handling, id: int, cause: str) -> Decision:
    """Its text is what the agent hears, or why the work is set aside."""
    if handling == "assume":
        text = (
            "Nobody will answer tonight. Take what you recommend, and prefer what is easy to undo. This allows you "
            "nothing that you may not do anyway. When you end your turn, say what you chose on a line of its own "
            f"that begins `Assumption {id}:`."
        )
        return Decision("answered", text, _BY, route=ROUTE)
    if handling == "deny":
        text = (
            "Nobody can allow this tonight, and the owner will see that you asked. Do not get around it. Do the work "
            "without it if you can, and else say what is missing."
        )
        return Decision("rejected", text, _BY, route=ROUTE)
    return Decision("rejected", cause, _BY, route=ROUTE)


def cause_in(text: str) -> str:
    """Its first line, and what that leads to: the end of a quotation, or the start of a list."""
    first, *rest = text.strip().split("\n")
    quotation = [line[1:] for line in takewhile(lambda line: line.startswith(">"), rest) if line[1:].strip()]
    detail = quotation[-1:] or (rest[:1] if first.endswith(":") else [])
    return " ".join([one_line(first, 200), *(one_line(each, 120) for each in detail)])


def question_in(message: str) -> str | None:
    """The last paragraph of an agent's closing words, if that asks something."""
    last = message.strip().rpartition("\n\n")[2]
    return last[-_MAX_QUESTION:] if re.search(r"\?[*_`)]*(\s|$)", last) else None


def choices_in(message: str, assumptions: Sequence[int]) -> dict[int, str]:
    """What an agent's closing words say that it chose, by assumption. A sole one needs no number."""
    found: dict[int, str] = {}
    for number, choice in _CHOICE.findall(message):
        named = [id for id in assumptions if not number or id == int(number)]
        if len(named) == 1:
            found[named[0]] = one_line(choice, _MAX_CHOICE)
    return found
