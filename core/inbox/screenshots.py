"""What screenshots of a change's two ends show, and the words for that."""

import re
from typing import Literal

from pydantic import BaseModel

from ..text import counted, one_line, quoted

MAX_HEIGHT = 5000
MAX_ERRORS = 30
"""Different ones, of one page."""
_ERRORS_IN_TEXT = 3
_INCIDENTAL = re.compile(r"[?&][tv]=\w+|(?<=\w):\d+(?::\d+)?\b")
"""A dev server's stamps on its modules, and places in them, which move with any edit."""

Verdict = Literal["failed", "differs", "new", "inconclusive", "same"]
_WORDS: dict[Verdict, tuple[str, str]] = {
    "failed": ("could not be compared", "could not be compared"),
    "differs": ("differs", "differ"),
    "new": ("is new", "are new"),
    "inconclusive": ("is inconclusive", "are inconclusive"),
    "same": ("looks the same", "look the same"),
}
"""For one page and for several, in the order of a summary."""


class Shot(BaseModel):
    """One page on one side. Its texts come from the page."""

    picture: str | None = None
    digest: str = ""
    fault: str = ""
    """Why there is no picture."""
    status: int = 200
    led_to: str = ""
    """Where the browser ended up, if that is elsewhere."""
    errors: tuple[str, ...] = ()
    is_blank: bool = False
    is_cut: bool = False
    is_busy: bool = False
    """It was still loading or moving."""

    @property
    def trouble(self) -> str:
        if self.picture is None:
            return self.fault or "no screenshot"
        return f"HTTP {self.status}" if self.status >= 400 else "a blank page" if self.is_blank else ""

    @property
    def is_whole(self) -> bool:
        """Its picture has all of the page that was asked for."""
        return not (self.led_to or self.is_cut or self.is_busy)

    @property
    def remarks(self) -> list[str]:
        """What limits the worth of its picture."""
        remarks = {
            f"leads to {self.led_to}": bool(self.led_to),
            f"cut off at {MAX_HEIGHT:,} px": self.is_cut,
            "still loading or moving": self.is_busy,
            f"only its first {MAX_ERRORS} console errors were read": len(self.errors) >= MAX_ERRORS,
        }
        return [remark for remark, holds in remarks.items() if holds]


class Side(BaseModel):
    shots: tuple[Shot, ...] = ()
    """In the order of the pages, as far as it has got."""
    fault: str = ""
    """Why it got no further."""
    output: str = ""
    """Of the program that is to blame."""

    def shot(self, place: int) -> Shot:
        return self.shots[place] if place < len(self.shots) else Shot()


class PagePair(BaseModel):
    name: str
    width: int
    before: Shot
    after: Shot

    @property
    def verdict(self) -> Verdict:
        """Two error pages, blank pages, sign-in forms or spinners are alike, and show nothing of the change."""
        if self.after.trouble:
            return "failed"
        if self.before.trouble:
            return "new" if self.before.status == 404 else "failed"
        if self.before.digest != self.after.digest:
            return "differs"
        return "same" if self.before.is_whole and self.after.is_whole else "inconclusive"

    @property
    def has_one_picture(self) -> bool:
        return self.verdict in ("same", "inconclusive")

    @property
    def outcome(self) -> str:
        return _WORDS[self.verdict][0]

    @property
    def remarks(self) -> list[str]:
        before, after = ([*filter(None, [shot.trouble]), *shot.remarks] for shot in (self.before, self.after))
        if self.verdict == "new":
            before = []
        return [
            *(each for each in after if each in before),
            *(f"before: {each}" for each in before if each not in after),
            *(f"after: {each}" for each in after if each not in before),
        ]

    @property
    def new_errors(self) -> list[str]:
        """All of them, if the page did not load before."""
        known = {_INCIDENTAL.sub("", error) for error in self.before.errors}
        return [error for error in self.after.errors if _INCIDENTAL.sub("", error) not in known]

    @property
    def old_errors(self) -> list[str]:
        new = self.new_errors
        return [error for error in self.after.errors if error not in new]

    @property
    def are_errors_compared(self) -> bool:
        return self.before.picture is not None

    @property
    def error_count(self) -> str:
        noun = "new console error" if self.are_errors_compared else "console error"
        return counted(len(self.new_errors), noun) if self.new_errors else ""


class Screenshots(BaseModel):
    views: tuple[tuple[str, int], ...]
    """Each page with a width."""
    before: Side = Side()
    after: Side = Side()

    @property
    def pairs(self) -> list[PagePair]:
        if not (self.before.shots or self.after.shots):
            return []
        has_widths = len({width for _, width in self.views}) > 1
        return [
            PagePair(
                name=f"{page} at {width} px" if has_widths else page,
                width=width,
                before=self.before.shot(place),
                after=self.after.shot(place),
            )
            for place, (page, width) in enumerate(self.views)
        ]

    @property
    def faults(self) -> list[tuple[str, str]]:
        """Each with its output."""
        if self.after.fault and self.after.fault == self.before.fault:
            return [(f"Before and after the change, {self.after.fault}", self.after.output)]
        sides = {"Before": self.before, "After": self.after}
        return [(f"{name} the change, {side.fault}", side.output) for name, side in sides.items() if side.fault]

    @property
    def pictures(self) -> list[str]:
        shots = (
            shot
            for pair in self.pairs
            for shot in ([pair.after] if pair.has_one_picture else [pair.before, pair.after])
        )
        return list(dict.fromkeys(shot.picture for shot in shots if shot.picture))

    @property
    def summary(self) -> str:
        if not (pairs := self.pairs):
            return "none could be taken"
        parts = [
            counted(number, *words)
            for verdict, words in _WORDS.items()
            if (number := sum(pair.verdict == verdict for pair in pairs))
        ]
        if errors := {error for pair in pairs if pair.are_errors_compared for error in pair.new_errors}:
            parts.append(counted(len(errors), "new console error"))
        return ", ".join(parts)

    @property
    def headline(self) -> str:
        """For the top of a request, which is all that a chat shows. It has none of the page's own words."""
        return f"Screenshots: {self.summary}."

    @property
    def details(self) -> str:
        lines = list[str]()
        for fault, output in self.faults:
            lines += [fault, *(quoted(output, 600).split("\n") if output.strip() else [])]
        for pair in self.pairs:
            old = f"{counted(len(pair.old_errors), 'console error')} as before" if pair.old_errors else ""
            facts = "; ".join(filter(None, [*pair.remarks, pair.error_count, old]))
            lines.append(f"{pair.name} {pair.outcome}" + (f" ({facts})" if facts else ""))
            lines += [f"> {one_line(error)}" for error in pair.new_errors[:_ERRORS_IN_TEXT]]
        return "\n".join(["Pages:", *(f"  {line}" for line in lines)])
