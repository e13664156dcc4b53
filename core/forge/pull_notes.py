"""The parts of a pull request's body that laneherd keeps current: the flags and the agent's own words, or a recap."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from .inert import inert_block

MAX_BODY = 65_000
"""GitHub takes 65,536 characters."""


@dataclass(frozen=True)
class PullNotes:
    flags: str = ""
    words: Sequence[tuple[str, str]] = ()
    """Who said it, and what."""
    recap: str = ""
    """For an integration branch, in place of both. It is Markdown."""

    def put_into(self, body: str) -> str:
        """In place of an earlier one. What people have written around it stays."""
        said = [inert_block(f"{who}:\n\n{text}") for who, text in self.words]
        top = _part("flags", f"**Flags**\n\n{inert_block(self.flags)}") if self.flags else ""
        top = _part("recap", self.recap) if self.recap else top
        bottom = _part("words", "\n\n".join(["**In the agent's own words**", *said])) if said else ""
        rest = re.sub(r"(?ms)\s*^<!-- laneherd:(flags|words|recap) -->\s*$.*?^<!-- /laneherd:\1 -->", "", body).strip()
        return "\n\n".join(filter(None, [top, rest[: MAX_BODY - len(top + bottom)], bottom]))


def _part(name: str, text: str) -> str:
    return f"<!-- laneherd:{name} -->\n{text}\n\n<!-- /laneherd:{name} -->"
