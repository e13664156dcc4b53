"""The table that `make bench` ends with. docs/performance.md has its figures."""

import math
from dataclasses import dataclass

HEAD = "| What | Measured | Baseline | Target | Holds |\n| --- | --- | --- | --- | --- |"


@dataclass(frozen=True)
class Row:
    """The figures are text with their units, since each row has its own."""

    what: str
    measured: str
    baseline: str
    target: str
    holds: bool

    def __str__(self):
        return f"| {self.what} | {self.measured} | {self.baseline} | {self.target} | {'yes' if self.holds else 'no'} |"


def p95(samples):
    """By nearest rank, so it is a value that was measured."""
    return sorted(samples)[math.ceil(0.95 * len(samples)) - 1]


def duration(seconds):
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"
