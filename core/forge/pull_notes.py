"""The two parts of a pull request's body that laneherd keeps current: the flags, and the agent's own words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..text import quoted

MAX_BODY = 65_000
"""GitHub takes 65,536 characters."""


@dataclass(frozen=True)
class PullNotes:
    flags: str
    words: Sequence[tuple[str, str]]
    """Who said it, and what."""

    def put_into(self, body: str) -> str:
        """In place of an earlier one. What people have written around it stays."""
        said = [_inert(f"{who}:\n\n{text}") for who, text in self.words]
        top = _part("flags", f"**Flags**\n\n{_inert(self.flags)}") if self.flags else ""
        bottom = _part("words", "\n\n".join(["**In the agent's own words**", *said])) if said else ""
        rest = re.sub(r"(?ms)\s*^<!-- laneherd:(flags|words) -->\s*$.*?^<!-- /laneherd:\1 -->", "", body).strip()
        return "\n\n".join(filter(None, [top, rest[: MAX_BODY - len(top + bottom)], bottom]))


def _part(name: str, text: str) -> str:
    return f"<!-- laneherd:{name} -->\n{text}\n\n<!-- /laneherd:{name} -->"


def _inert(text: str) -> str:
    """In a block of code, a forge makes nothing of a mention, of HTML or of `Fixes #1`."""
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
    return quoted(f"{fence}text\n{text}\n{fence}", MAX_BODY)
