"""What a rule says about a change. Unlike a command, a rule only reads it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ..errors import Problem
from ..text import listed

State = Literal["passed", "warned", "failed", "skipped"]


@dataclass(frozen=True)
class Versions:
    """Of one file's text."""

    before: str | None
    after: tuple[str, ...]
    """As it is now, and then as it is staged, if that is something else."""


@dataclass(frozen=True)
class RuleResult:
    name: str
    faults: Sequence[Problem] = ()
    warnings: Sequence[Problem] = ()
    """In both, line 0 stands for the whole file."""
    plans: Sequence[str] = ()
    """The plans or boards that it has looked at."""

    @property
    def state(self) -> State:
        return "failed" if self.faults else "warned" if self.warnings else "passed"


def lines_of(text: str) -> list[str]:
    """As an editor counts them."""
    return re.split(r"\r\n|\r|\n", text)


def located(problem: Problem) -> str:
    return str(problem) if problem.line else f"{problem.file}: {problem.message}"


def describe_broken(rules: Sequence[RuleResult]) -> list[str]:
    return [f'The rule "{rule.name}" fails:\n{listed([*map(located, rule.faults)])}' for rule in rules if rule.faults]
