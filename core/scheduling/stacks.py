"""Work that starts on top of prerequisites which are green and not merged yet."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field

from pydantic import BaseModel, ConfigDict

from ..text import counted

MAX_STACK = 100


class Layer(BaseModel):
    """The own change of a piece of work, as other work stands on it: the diff from `fork` to `head`."""

    model_config = ConfigDict(frozen=True)

    work: int
    fork: str
    head: str
    digest: str
    """The same for a change that has only moved onto another commit."""


@dataclass(frozen=True)
class Stacking:
    """What the scheduler knows of a board's stacks. All work is named by its key."""

    limit: int = 0
    """`lanes.stack`. Without it nothing is green."""
    green: Set[str] = frozenset()
    """What may be built on: it is green, and so is all below it, whose changes it has taken in."""
    below: Mapping[str, Set[str]] = field(default_factory=dict[str, Set[str]])
    """Of started work, all the unmerged work that it stands on."""
    landing: Set[str] = frozenset()
    """The green work that waits for nobody, and so is about to leave its lane."""
    barred: Mapping[str, str] = field(default_factory=dict[str, str])
    """Why a piece can neither stand on another nor carry one."""

    def all_below(self, prerequisites: Sequence[str]) -> set[str]:
        return set(prerequisites).union(*(self.below.get(key, ()) for key in prerequisites))

    def obstacle(self, key: str, prerequisites: Sequence[str]) -> str | None:
        """Why the work cannot start on these. Empty if that is only because some are not green."""
        if not self.green >= set(prerequisites):
            return ""
        below = self.all_below(prerequisites)
        if why := next((self.barred[each] for each in (key, *sorted(below)) if each in self.barred), None):
            return why
        if len(below) > self.limit:
            return f"it would stand on {counted(len(below), 'unmerged piece')}, and lanes.stack is {self.limit}"
        return None
