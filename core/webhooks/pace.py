"""How soon a delivery may cause a read. Whatever is sent, the reads stay within a service's rate limit."""

from dataclasses import dataclass
from math import inf

GAP = 2
BURST = 10
SUSTAINED = 20
"""Seconds between reads once the burst is spent, which makes 180 in an hour."""


@dataclass(frozen=True)
class Pace:
    """Of one forge, board or source."""

    last: float = -inf
    rested: float = -inf
    """When it has its whole burst again."""

    def allows(self, now: float) -> bool:
        return now >= max(self.last + GAP, self.rested - (BURST - 1) * SUSTAINED)

    def after_read(self, now: float) -> "Pace":
        return Pace(now, max(self.rested, now) + SUSTAINED)
