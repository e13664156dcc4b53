"""Dropping and redoing work: which work a name means, what goes with it, and what a rejection asks for."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict

from ..errors import Refusal
from ..inbox.line_comments import words_of
from ..text import is_among, one_line
from .work import Work, phase_name

_PHASE = re.compile(r"(?i)(?:(?P<plan>.+):)?(?P<whole>(?:p(?=\d)|phase(?: |(?=\d)))?(?P<number>\w[\w.-]*))")
_SENTENCE_END = re.compile(r"[.!;](?:\s+|$)|\n")
_DROP = re.compile(
    r"(?i)[-*\s]*(?:please,? )?(?P<verb>drop|remove|revert|take out|leave out) (?P<names>.+?)(?:,? please)?"
)
_BETWEEN_NAMES = re.compile(r"(?i)\s*,\s*(?:and )?| and | & ")
_EVERYTHING = ("all", "all of it", "it all", "everything")


class Sorting(BaseModel):
    """What the owner has asked of a piece of work."""

    model_config = ConfigDict(frozen=True)

    how: str = ""
    """Worded to follow "dropped": `by owner`, `with P1 Index`."""
    why: str = ""
    """Why it goes with the named work: `it needs P1 Index`."""
    causes: tuple[str, ...] = ()
    """The keys of the named work that took it along. Empty if it was named itself."""
    request: int | None = None
    """The final request whose rejection has asked for this."""
    leaving: bool = False
    """It is merged, and has yet to be taken off its branch."""
    rebuilt: str | None = None
    """The tip of its integration branch as rebuilt without it. It is noted before the branch moves."""
    again: bool = False
    """It is built anew once it is off."""
    by_hand: bool = False
    """A person's revert has dropped it, and taking that back restores it."""
    hints: tuple[str, ...] = ()
    """All that its agents have been told since its first attempt. A fix has the reason of the rejection here."""
    earlier: int | None = None
    """The id of the attempt before this one."""
    reverts: tuple[int, ...] = ()
    """For a revert, the ids of the work that it takes back, the latest merge first."""

    @property
    def told(self) -> str:
        return f"{self.how}: {self.why}" if self.why else self.how


def named(rows: Sequence[Work], name: str) -> list[Work]:
    """The rows that a name means: a ticket, a phase such as `P3`, `US-001` or `PLAN.md:P3`, a lane or a title."""
    wanted, phase = name.strip().casefold(), _PHASE.fullmatch(name.strip())
    found = [row for row in rows if row.key.casefold() in (f"ticket:{wanted}", f"redo:{wanted}")]
    if phase and not found:
        whole, number, plan = phase["whole"].casefold(), phase["number"].casefold(), phase["plan"]
        among = [row for row in rows if not plan or f"/{row.plan}".endswith(f"/{plan}")]
        number = whole if any(is_among(whole, row.phases) for row in among) else number
        found = [row for row in among if is_among(number, row.phases)]
        if len(found) > 1:
            ways = " or ".join(f"{row.plan}:{phase_name(number)}" for row in found)
            raise Refusal(f"several plans have a phase {one_line(name, 80)}", f"name one: {ways}")
    return found or [row for row in rows if wanted in map(str.casefold, (row.lane, row.row_lane, row.title))]


def prerequisites(rows: Sequence[Work]) -> dict[str, list[Work]]:
    """What each row needs, by its key. Where the plan does not say, that is every row above it in its lane."""
    builders, above = {phase: row for row in rows for phase in row.builds}, dict[str, list[Work]]()
    found: dict[str, list[Work]] = {}
    for row in rows:
        lane = above.setdefault(row.row_lane, [])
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
    """A reason drops work only if it is nothing but orders such as "Drop P1 and P4". Any other goes to an agent.

    One more sentence could take an order back: "Revert P3. Only the rename." Comments on lines may follow it.
    """
    words, for_an_agent = words_of(reason), Rejection([], drops_all=False, needs_an_agent=True)
    has_comments, drops = words != reason, list[Work]()
    orders = [_DROP.fullmatch(each) for each in map(str.strip, _SENTENCE_END.split(words)) if each]
    if not (orders and all(orders)):
        return for_an_agent
    verbs = {name: order["verb"] for order in orders if order for name in _BETWEEN_NAMES.split(order["names"])}
    # Beside comments, "Remove all" may mean their lines.
    if all(name.casefold() in _EVERYTHING for name in verbs) and not has_comments:
        return Rejection([], drops_all=True, needs_an_agent=False)
    for name, verb in verbs.items():
        # Only phases and tickets, since a lane may be called by any word: "Remove docs".
        meant = [row for row in named(rows, name) if row.ticket or not is_among(name, (row.lane, row.row_lane))]
        if not meant or name[0].isdigit():
            return for_an_agent
        # So may a phase whose id is made of words: "Remove debug-logging".
        if (
            verb.casefold() != "drop"
            and not re.search(r"\d", name)
            and any(is_among(name, row.phases) for row in meant)
        ):
            return for_an_agent
        drops += meant
    return Rejection(drops, drops_all=False, needs_an_agent=has_comments)


def overturning(question: str, chosen: str | None, instead: str, *, is_vetted: bool) -> str:
    """The hint for the redo that overturns an assumption, or the vetter's answer.

    The owner's words come first, since the recap shows only the start of a long hint.
    """
    how = "Another agent answered" if is_vetted else "Nobody could answer, and it assumed"
    return (
        f"{instead}\n"
        f"(This overturns an answer. The earlier agent asked: {question}\n"
        f"{how}: {chosen or 'what it recommended'})"
    )
