"""Which work starts now, and why the rest waits."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Literal

from .graph import needs_of
from .work import PhaseRef, Work
from .writes import overlap


@dataclass(frozen=True)
class Start:
    pass


@dataclass(frozen=True)
class Wait:
    reason: str
    on: Literal["board", "seat", "outside"]
    """`board`: for other work of this board, or for nothing that can still come. `outside`: for anyone else."""


@dataclass(frozen=True)
class Claim:
    """Work that was started and has not left its lane."""

    work: Work
    board: str | None = None
    """Named when it is another board's."""
    merged: bool = False

    @property
    def where(self) -> str:
        return f"lane {self.work.lane}" + (f" of board {self.board}" if self.board else "")


@dataclass(frozen=True)
class Facts:
    unmerged: Sequence[Work]
    """This board's, in its order."""
    waiting: Set[str]
    """The keys of those that have not been started."""
    merged: Set[PhaseRef]
    claims: Sequence[Claim]
    gates: Mapping[str, Wait]
    """By key, for work with a gate that is not passed."""
    seats: int
    """How many more lanes may be at work."""
    held: Mapping[str, Wait] = field(default_factory=dict[str, Wait])
    """By key, what comes before any other reason."""
    over_cap: Set[str] = frozenset()
    ranked: bool = False
    """`unmerged` has the best first already."""


def schedule(facts: Facts) -> dict[str, Start | Wait]:
    """A decision for each piece of waiting work. What unlocks most is considered first, then the board's order."""
    builders = {phase: work for work in facts.unmerged for phase in work.builds}
    before = _predecessors(facts.unmerged)
    unlocks = {} if facts.ranked else _unlocks(facts.unmerged)
    claims = list(facts.claims)
    decisions: dict[str, Start | Wait] = {}
    for work in sorted(facts.unmerged, key=lambda work: -unlocks.get(work.key, 0)):
        if work.key not in facts.waiting:
            continue
        wait = (
            facts.held.get(work.key)
            or _prerequisite(work, facts.merged, builders)
            or (work.key in before and Wait(f"follows {before[work.key].title} in this lane", "board"))
            or facts.gates.get(work.key)
            or next(filter(None, (_collision(work, claim) for claim in claims)), None)
        )
        if not wait and work.key not in facts.over_cap and len(claims) - len(facts.claims) >= facts.seats:
            wait = Wait("ready, and waits for a free lane (lanes.max)", "seat")
        if not wait:
            claims.append(Claim(work))
        decisions[work.key] = wait or Start()
    return decisions


def _prerequisite(work: Work, merged: Set[PhaseRef], builders: Mapping[PhaseRef, Work]) -> Wait | None:
    missing = [need for need in work.needs if need not in merged]
    if not missing:
        return None

    def names(phases: Sequence[PhaseRef]) -> str:
        return ", ".join(f"P{p.number}" + ("" if p.plan == work.plan else f" of {p.plan}") for p in phases)

    if foreign := [need for need in missing if need not in builders]:
        return Wait(f"waits for {names(foreign)}, which no row of this board builds, to be ticked", "outside")
    return Wait(f"waits for {names(missing)} to be merged", "board")


def _collision(work: Work, claim: Claim) -> Wait | None:
    other = claim.work
    on = "outside" if claim.board else "board"
    if other.lane == work.lane and not claim.board:
        return Wait(f"follows {other.title} in this lane", on)
    if claim.merged:
        return None
    if work.builds & other.builds:
        return Wait(f"{other.title} is being built in {claim.where}", on)
    if marker := next((marker for marker in work.serial if marker in other.serial), None):
        return Wait(f'shares the serial marker "{marker}" with {other.title} in {claim.where}', on)
    if work.writes and other.writes and (path := overlap(work.writes, other.writes)):
        return Wait(f"writes {path}, as {other.title} in {claim.where} does", on)
    return None


def _predecessors(unmerged: Sequence[Work]) -> dict[str, Work]:
    last: dict[str, Work] = {}
    before: dict[str, Work] = {}
    for work in unmerged:
        if work.lane in last:
            before[work.key] = last[work.lane]
        last[work.lane] = work
    return before


def _unlocks(unmerged: Sequence[Work]) -> dict[str, int]:
    """How much work stands behind each piece, directly or not."""
    followers: dict[str, set[str]] = {work.key: set() for work in unmerged}
    for key, needs in needs_of(unmerged).items():
        for earlier in needs:
            followers[earlier].add(key)
    counts: dict[str, int] = {}
    for key in followers:
        reached: set[str] = set()
        edge = followers[key]
        while edge:
            reached |= edge
            edge = {follower for behind in edge for follower in followers[behind]} - reached
        counts[key] = len(reached)
    return counts
