"""The failures that a project declares as no fault of the work, and whether a failure is one of them."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import AfterValidator, Field

from ..documents.fields import Format, Word
from ..text import counted, one_line
from .ci_logs import Diagnosis

MAX_PATTERN = 1000
MAX_DRAFTS = 3
"""When more tests fail together, the work is the likelier cause."""


def _specific(pattern: str) -> str:
    try:
        if re.search(pattern, ""):
            raise ValueError("this pattern matches the empty text; name the test or its error")
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"this is no regular expression: {error}") from None
    return pattern


def _is_named(name: str, glob: str) -> bool:
    """A name may have brackets of its own."""
    return name == glob or fnmatchcase(name, glob)


class Flake(Format):
    pattern: Annotated[Word, Field(max_length=MAX_PATTERN), AfterValidator(_specific)] = Field(
        description="A regular expression for a failing test's name, or else an error line"
    )
    check: Word = Field(default="*", description="Only in checks that match this glob")
    note: Word = Field(default="", description="Shown with each match")

    def __str__(self) -> str:
        return f"the declared flake {one_line(self.pattern)}" + (f" ({one_line(self.note)})" if self.note else "")


class Ci(Format):
    flakes: tuple[Flake, ...] = Field(default=(), max_length=500, description="Known flaky failures")
    setup_steps: tuple[Word, ...] = Field(
        default=(), max_length=500, description="Names or globs of steps that only prepare"
    )


@dataclass(frozen=True)
class Match:
    declared: bool
    """All that failed is."""
    reason: str
    drafts: tuple[str, ...] = ()
    """The patterns that would make it so, if declared."""


def match(ci: Ci, check: str, step: str, found: Diagnosis) -> Match:
    def flake_for(*texts: str) -> Flake | None:
        flakes = (flake for flake in ci.flakes if _is_named(check, flake.check))
        return next((flake for flake in flakes if any(re.search(flake.pattern, text) for text in texts)), None)

    if not found.excerpt:
        return Match(False, "it has left no log")
    if found.tests:
        flakes = {test: flake_for(test) for test in found.tests}
        if unknown := [test for test, flake in flakes.items() if flake is None]:
            more = f", nor {counted(len(unknown) - 1, 'other test')}" if unknown[1:] else ""
            drafts = tuple(f"^{re.escape(test)}$" for test in unknown)
            would_do = not found.others and len(drafts) <= MAX_DRAFTS and max(map(len, drafts)) <= MAX_PATTERN
            return Match(False, f"no flake is declared for {one_line(unknown[0])}{more}", drafts if would_do else ())
        if found.others:
            return Match(False, "more may have failed than its declared flakes")
        return Match(True, one_line("it matches " + " and ".join(dict.fromkeys(map(str, flakes.values()))), 600))
    if step and any(_is_named(step, glob) for glob in ci.setup_steps):
        return Match(True, f'"{one_line(step)}" is a declared set-up step')
    if not (flake := flake_for(*found.errors)):
        return Match(False, "it matches no declared flake or set-up step")
    if found.others > 1:
        return Match(False, f"it has {found.others} failures, and {flake} may be only one of them")
    return Match(True, f"it matches {flake}")
