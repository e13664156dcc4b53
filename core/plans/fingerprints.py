"""Recognises a phase by its words, since an edit of the plan may give its number to another.

A fingerprint has a checksum for each pair of neighbouring words that no other phase had.
"""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Set
from itertools import pairwise
from typing import TYPE_CHECKING

from ..documents.markdown import BOX
from ..scheduling.work import PlanPrint, Work

if TYPE_CHECKING:
    from .plan import Phase

_LEADING_NUMBER = re.compile(r"^[^\w\n]*\d[\d.]*", re.M)
_SAMPLE = 64


class Fingerprints:
    """Those of a plan as it is now."""

    def __init__(self, title: str, phases: Iterable["Phase"]) -> None:
        self._pairs = {phase.number: _pairs(phase) for phase in phases}
        uses = Counter(pair for pairs in self._pairs.values() for pair in pairs)
        self._owners = {pair: number for number, pairs in self._pairs.items() for pair in pairs if uses[pair] == 1}
        self._sizes = Counter(self._owners.values())
        self._all = set(uses)
        # The last checksums are as good as a random choice.
        self.whole = PlanPrint(title=title, size=len(uses), sample=" ".join(sorted(uses)[-_SAMPLE:]))

    def of(self, numbers: Iterable[str]) -> tuple[str, ...]:
        """A phase that has a twin, as Kiro's checkpoints do, goes by all its pairs."""
        phases = (self._pairs.get(number, set[str]()) for number in numbers)
        return tuple(" ".join(sorted([pair for pair in pairs if pair in self._owners] or pairs)) for pairs in phases)

    def built_by(self, work: Work) -> set[str]:
        """The phases that it was given, by their present numbers. One of them may have been split since."""
        found = set[str]()
        for pairs in [] if self._is_another_plan(work) else _known(work):
            shared = Counter(self._owners[pair] for pair in pairs if pair in self._owners)
            found |= {number for number, count in shared.items() if _is_most(count, len(pairs), self._sizes[number])}
        return found

    def displaced(self, work: Work) -> set[str]:
        """Those of its numbers that stand for something else now."""
        if self._is_another_plan(work):
            return {number for number in work.phases if number in self._pairs}
        return {
            number
            for number, pairs in zip(work.phases, _known(work), strict=False)
            if pairs and (now := self._pairs.get(number)) and not _is_most(len(pairs & now), len(pairs), len(now))
        }

    def renumbered(self, work: Work) -> Work:
        """With the numbers that its phases have now, unless they are gone."""
        built = self.built_by(work) | ({*work.phases} - self.displaced(work))
        phases = tuple(number for number in self._pairs if number in built)
        return work.model_copy(update={"phases": phases}) if phases and built != {*work.phases} else work

    def replaced(self, merged: Iterable[Work]) -> set[PlanPrint]:
        """The earlier plans in its file that may have had its title. An edit would have kept most of what is merged."""
        by_plan = defaultdict[PlanPrint, list[Work]](list)
        for work in merged:
            if work.plan_print:
                by_plan[work.plan_print].append(work)
        return {
            then
            for then, works in by_plan.items()
            if self._shares_little(then) and not _is_most(sum(bool(self.built_by(work)) for work in works), len(works))
        }

    def _is_another_plan(self, work: Work) -> bool:
        """People write their next plan into the same file, and its "Run the tests" is not the last one's."""
        then = work.plan_print
        return then is not None and then.title != self.whole.title and self._shares_little(then)

    def _shares_little(self, then: PlanPrint) -> bool:
        if not (sample := then.sample.split()):
            return False
        shared = then.size * len(self._all.intersection(sample)) // len(sample)
        return not _is_most(shared, then.size, self.whole.size)


def _known(work: Work) -> list[Set[str]]:
    return [set(each.split()) for each in work.fingerprints or ()]


def _is_most(shared: int, *sizes: int) -> bool:
    """Of the shorter text, so that notes may be added and details cut."""
    return 2 * shared > min(sizes)


def _pairs(phase: "Phase") -> set[str]:
    text = _LEADING_NUMBER.sub("", BOX.sub("", phase.text))
    words = re.findall(r"[^\W_]+", f"{phase.title}\n{text}".casefold())
    return {f"{zlib.crc32(' '.join(pair).encode()):x}" for pair in pairwise(["", *words])}
