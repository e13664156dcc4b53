"""Decides which work most needs a look, and says why."""

from collections.abc import Iterator, Sequence
from enum import IntEnum

from ..checks.flags import FlagKind
from ..text import counted
from .model import UNDER_WAY, WorkRecap

MANY_REPAIRS = 2
MANY_LINES = 800


class Gravity(IntEnum):
    """One graver reason outranks any number of lesser ones."""

    WAITS = 0
    BROKEN_TESTS = 1
    WEAKER_CHECKS = 2
    BLOCKING_FINDING = 3
    RULE = 4
    ASKED_FOR = 5
    UNSAID_CHOICE = 6
    ASSUMED = 7
    DENIED = 8
    DEPENDENCIES = 9
    VETTED = 10
    REPAIRED = 11
    LARGE = 12
    MINOR = 13
    NOTHING = 14

    @property
    def is_grave(self) -> bool:
        return Gravity.BROKEN_TESTS <= self <= Gravity.BLOCKING_FINDING

    @property
    def is_slight(self) -> bool:
        return self >= Gravity.VETTED


_FLAGS: dict[FlagKind, tuple[Gravity, str]] = {
    "base_tests_fail": (Gravity.BROKEN_TESTS, "the base's tests fail on it"),
    "tests_removed": (Gravity.WEAKER_CHECKS, "removes or skips tests"),
    "checks_changed": (Gravity.WEAKER_CHECKS, "changes what is checked"),
    "requirements_changed": (Gravity.WEAKER_CHECKS, "changes its plan's documents"),
    "only_ticks": (Gravity.WEAKER_CHECKS, "changes only the plan"),
    "dependencies_added": (Gravity.DEPENDENCIES, "adds dependencies"),
}
TO_LOOK_AT, FINE, GOING_ON, NOT_BUILT = SECTIONS = ("Needs a look", "Nothing stands out", "Under way", "Not built")


def ranked_work(work: Sequence[WorkRecap]) -> list[WorkRecap]:
    """Each with its `look`, in the order of the sections. Equals keep the order that they had."""

    def place(each: WorkRecap) -> tuple[int, list[int]]:
        if (section := section_of(each)) == NOT_BUILT:
            # A cause comes before what it has kept from being built, and what the owner has settled comes last.
            return SECTIONS.index(section), [each.state == "dropped", each.state == "left out"]
        return SECTIONS.index(section), [*(gravity for gravity, _ in reasons_to_look(each)), Gravity.NOTHING]

    return sorted(
        (each.model_copy(update={"look": [why for _, why in reasons_to_look(each)]}) for each in work), key=place
    )


def section_of(work: WorkRecap) -> str:
    if work.is_built:
        return TO_LOOK_AT if work.look else FINE
    if work.state in UNDER_WAY:
        return TO_LOOK_AT if work.request else GOING_ON
    return NOT_BUILT


def sections_of(work: Sequence[WorkRecap]) -> dict[str, list[WorkRecap]]:
    """Those that have any."""
    return {title: own for title in SECTIONS if (own := [each for each in work if section_of(each) == title])}


def reasons_to_look(work: WorkRecap) -> list[tuple[Gravity, str]]:
    return sorted(_reasons(work), key=lambda reason: reason[0])


def _reasons(work: WorkRecap) -> Iterator[tuple[Gravity, str]]:
    if work.request:
        yield Gravity.WAITS, "waits for you"
    if work.is_leaving:
        yield Gravity.WAITS, "is being taken out"
    kinds = {each.kind for each in work.flags}
    yield from (reason for kind, reason in _FLAGS.items() if kind in kinds)
    counts = [(each.before, each.after) for each in work.tests if each.before is not None and each.after is not None]
    if "tests_removed" not in kinds and any(after < before for before, after in counts):
        yield Gravity.WEAKER_CHECKS, "fewer tests pass"
    standing = [each.severity for each in work.findings or () if each.stands]
    if blocking := standing.count("blocking"):
        yield Gravity.BLOCKING_FINDING, counted(blocking, "blocking finding")
    if work.ruling and work.ruling.asks:
        yield Gravity.RULE, "a rule asks for your look"
    if work.hints:
        yield Gravity.ASKED_FOR, "changes were requested"
    if unsaid := sum(each.chosen is None for each in work.assumptions):
        yield Gravity.UNSAID_CHOICE, f"{counted(unsaid, 'assumption')} with no stated choice"
    if said := len(work.assumptions) - unsaid:
        yield Gravity.ASSUMED, counted(said, "assumption")
    if work.vetted:
        yield Gravity.VETTED, f"{counted(len(work.vetted), 'question')} answered by an agent"
    if work.denied:
        yield Gravity.DENIED, counted(len(work.denied), "denied permission")
    if len(work.repairs or ()) >= MANY_REPAIRS:
        yield Gravity.REPAIRED, counted(len(work.repairs or ()), "repair")
    if work.size and (lines := work.size.added + work.size.removed) >= MANY_LINES:
        yield Gravity.LARGE, f"{lines:,} changed lines"
    if minor := standing.count("minor"):
        yield Gravity.MINOR, counted(minor, "minor finding")
