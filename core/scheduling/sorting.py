"""Dropping and redoing work: which work a name means, what goes with it, and what a rejection asks for."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict

from ..errors import Refusal
from ..text import one_line
from .work import Work

_PHASE = re.compile(r"(?i)(?:(?P<plan>.+):)?(?:p|phase ?)?(?P<number>\d[\w.]*)")
_SENTENCE_END = re.compile(r"[.!;]+(?:\s+|$)|\n")
_DROP = re.compile(
    r"(?i)[-*\s]*(?:please,? )?(?:drop|remove|revert|take out|leave out) (?P<names>.+?)"
    r"(?:,? please)?(?:,? (?:because|since) .*|(?P<more>(?::| [-–—]) .*))?"
)
_BETWEEN_NAMES = re.compile(r"(?i)\s*,\s*(?:and )?| and | & ")
_EVERYTHING = ("all", "all of it", "it all", "everything")


class Sorting(BaseModel):
    """What the owner has asked of a piece of work."""

    model_config = ConfigDict(frozen=True)

    how: str = ""
    """Follows the word "dropped"."""
    causes: tuple[str, ...] = ()
    """The keys of the work that it goes with. Empty if it was named itself."""
    leaving: bool = False
    """It is merged, and has yet to be taken off its branch."""
    rebuilt: str | None = None
    """The tip without it, to which its branch is about to be moved."""
    again: bool = False
    """It is built anew once it is off."""
    by_hand: bool = False
    """A person's revert has dropped it, and taking that back restores it."""
    hints: tuple[str, ...] = ()
    """All that its agents have been told since its first attempt. A fix has the reason of the rejection here."""
    earlier: int | None = None
    """The work that was the attempt before."""
    reverts: tuple[int, ...] = ()
    """Of a revert, the work that it takes back, the latest merge first."""


def named(rows: Sequence[Work], name: str) -> list[Work]:
    """By a ticket, a phase such as `P3` or `PLAN.md:P3`, or a lane."""
    wanted, phase = name.strip().casefold(), _PHASE.fullmatch(name.strip())
    found = [row for row in rows if row.key.casefold() in (f"ticket:{wanted}", f"redo:{wanted}")]
    if phase and not found:
        number, plan = phase["number"].casefold(), phase["plan"]
        found = [row for row in rows if number in map(str.casefold, row.phases)]
        found = [row for row in found if not plan or f"/{row.plan}".endswith(f"/{plan}")]
        if len(found) > 1:
            ways = " or ".join(f"{row.plan}:P{number}" for row in found)
            raise Refusal(f"several plans have a phase {one_line(name, 80)}", f"name one: {ways}")
    return found or [row for row in rows if wanted in (row.lane.casefold(), row.title.casefold())]


def prerequisites(rows: Sequence[Work]) -> dict[str, list[Work]]:
    """By key. Where the plan does not say what a row needs, its place in the lane may be all that says so."""
    builders, above = {phase: row for row in rows for phase in row.builds}, dict[str, list[Work]]()
    found: dict[str, list[Work]] = {}
    for row in rows:
        lane = above.setdefault(row.lane, [])
        followed = [each for each in lane if not (row.states_needs and each.plan == row.plan)]
        found[row.key] = [*(builders[need] for need in (*row.needs, *row.met) if need in builders), *followed[::-1]]
        lane.append(row)
    return found


def dependants(rows: Sequence[Work], keys: Collection[str]) -> dict[str, Work]:
    """By key, the other rows that build on these, directly or not, each with one that it needs."""
    needs, found = prerequisites(rows), dict[str, Work]()
    while more := {
        row.key: need
        for row in rows
        if row.key not in keys and row.key not in found
        for need in needs[row.key][::-1]
        if need.key in keys or need.key in found
    }:
        found |= more
    return found


def titles(rows: Iterable[Work]) -> str:
    return one_line(", ".join(row.title for row in rows), 600)


@dataclass(frozen=True)
class Rejection:
    drops: list[Work]
    drops_all: bool
    needs_an_agent: bool


def read_rejection(rows: Sequence[Work], reason: str) -> Rejection:
    """A sentence such as "Drop P1 and P4" is an order. Anything else is for an agent, who gets the whole reason."""
    drops, drops_all, has_more = list[Work](), False, False
    # What follows the first paragraph may quote code.
    opening, _, rest = reason.strip().replace("\r\n", "\n").partition("\n\n")
    for sentence in filter(None, map(str.strip, _SENTENCE_END.split(opening))):
        if not (order := _DROP.fullmatch(sentence)):
            has_more = True
        elif order["names"].casefold() in _EVERYTHING:
            drops_all = True
        else:
            found, is_all_names = _leading_names(rows, order["names"])
            drops += found
            has_more |= not is_all_names or bool(order["more"])
    return Rejection(drops, drops_all, not drops_all and (has_more or bool(rest.strip())))


def _leading_names(rows: Sequence[Work], text: str) -> tuple[list[Work], bool]:
    """Only phases and tickets, since a lane may be called by any word: "remove docs"."""
    found: list[Work] = []
    for name in _BETWEEN_NAMES.split(text):
        meant = [row for row in named(rows, name) if row.ticket or row.lane.casefold() != name.casefold()]
        if not meant or name.isdigit():
            return found, False
        found += meant
    return found, True


def overturning(question: str, chosen: str | None, instead: str) -> str:
    """The hint of a redo."""
    return (
        f"The earlier agent asked: {question}\n"
        f"Nobody could answer, and it assumed: {chosen or 'what it recommended'}\n"
        f"The owner overturns that, and wants instead: {instead}"
    )
