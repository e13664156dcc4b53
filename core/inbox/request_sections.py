"""The text of a request that laneherd has written, taken apart so that a page can lay it out."""

import re
from dataclasses import dataclass
from typing import Literal

_SECTION = re.compile(
    r"^(?:(?P<source>.*?),? ?quoted:\n(?P<quote>(?:>.*(?:\n|\Z))+)"
    r"|(?P<title>\S.*):\n(?P<items>(?:  .*(?:\n|\Z)|\n(?=\n*  ))+))",
    re.MULTILINE,
)
_WORDS = re.compile(r"(Its agent|The agent of .*|After a repair it) said")


@dataclass(frozen=True)
class Section:
    kind: Literal["text", "list", "words", "output"]
    """`words` are an agent's, and `output` is whatever else was quoted."""
    title: str
    text: str


def sections_of(text: str) -> list[Section]:
    found, at = list[Section](), 0
    for match in _SECTION.finditer(text):
        found.append(Section("text", "", text[at : match.start()].strip()))
        if match["quote"]:
            kind = "words" if _WORDS.fullmatch(match["source"]) else "output"
            found.append(Section(kind, match["source"], re.sub(r"(?m)^> ?", "", match["quote"]).rstrip()))
        else:
            found.append(Section("list", match["title"], re.sub(r"(?m)^  ", "", match["items"]).rstrip()))
        at = match.end()
    return [each for each in [*found, Section("text", "", text[at:].strip())] if each.title or each.text]


def for_the_owner(text: str) -> str:
    """A failure's sentences, which were written to its agent."""
    return re.sub(
        r"\b([Yy])our (work|branch|change|worktree)\b", lambda m: f"{'T' if m[1] == 'Y' else 't'}he {m[2]}", text
    )
