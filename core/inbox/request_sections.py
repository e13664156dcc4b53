"""A request's text, taken apart so that a page can lay it out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ..checks.flags import Flag, why_they_ask
from ..text import one_line

MAX_HEADING = 200
AGENT_ASKS = "Its agent asks: "
UNREPAIRED = "Its agent was told the following, and has changed nothing."
_SECTION = re.compile(
    r"^(?:(?P<source>.*?),? ?quoted:\n(?P<quote>(?:>.*(?:\n|\Z))+)"
    r"|(?P<title>\S.*):\n(?P<items>(?:\n*+  .*(?:\n|\Z))+))",
    re.MULTILINE,
)
_WORDS = re.compile(r"(Its agent|The agent of .*|After a repair it) said")
_QUESTION = re.compile(r"(.*?\([0-9a-f]{8}\) .*?\?) (.*)")
_DIFFSTAT = re.compile(r"Changes|Changes since \w+, which was approved")
_COMMANDS = re.compile(r"(?m)^(The whole diff|That diff): git diff .*\n?")


@dataclass(frozen=True)
class Section:
    kind: Literal["text", "list", "words", "output"]
    """`words` are an agent's, and `output` is whatever else was quoted."""
    title: str
    text: str


def laid_out(
    kind: str, topic: str, text: str, *, has_diff: bool, has_recap: bool, flags: Sequence[Flag]
) -> tuple[str, list[Section]]:
    """Its heading, and the rest. Only the text of a merge's approval, which is laneherd's own, loses anything: the
    sections that the page shows from data."""
    heading, _, rest = text.partition("\n")
    more, is_about_a_merge = "", topic in ("publish", "merge")
    if is_about_a_merge and (question := _QUESTION.fullmatch(heading)):
        heading, more = question.groups()
    elif topic == "step":
        heading, asks, words = heading.partition(f" {AGENT_ASKS}")
        more = f"{asks}{words}".strip()
    if len(heading) > MAX_HEADING or heading.startswith("```"):
        more, rest = (f"{heading} {more}", rest) if is_about_a_merge else ("", text)
    if topic in ("dialog", "screen"):
        sections = [Section("output", "", "" if one_line(text, MAX_HEADING) == text else text)]
    elif topic in ("ask", "plan", "goal"):
        sections = [Section("words", "", rest)]
    elif kind == "failure":
        unrepaired = "Its agent was told of this, and has changed nothing." if rest.startswith(UNREPAIRED) else ""
        sections = [*map(_reworded, _sections_of(rest.removeprefix(UNREPAIRED)))]
        sections.append(Section("text", "", f"{unrepaired} {more}".strip()))
    elif is_about_a_merge and has_diff:
        sections = [Section("text", "", _unflagged(more, flags)), *_beside_the_diff(rest, has_recap, bool(flags))]
    else:
        sections = [Section("text", "", more), *_sections_of(rest)]
    return heading, [each for each in sections if each.text.strip()]


def doubts_in(topic: str, text: str, flags: Sequence[Flag]) -> str:
    """What follows the question of a merge's approval: why the owner may not want it, apart from its flags."""
    question = _QUESTION.fullmatch(text.partition("\n")[0]) if topic in ("publish", "merge") else None
    return _unflagged(question[2], flags) if question else ""


def _unflagged(doubts: str, flags: Sequence[Flag]) -> str:
    return doubts.replace(why_they_ask(flags) or "", "").strip()


def _beside_the_diff(text: str, has_recap: bool, has_flags: bool) -> list[Section]:
    sections = _sections_of(_COMMANDS.sub("", text))
    titles = [each.title for each in sections]
    if has_recap and "Checks" in titles:
        sections = [each for each in sections[titles.index("Checks") :] if each.kind != "words"]
    return [each for each in sections if not (_DIFFSTAT.fullmatch(each.title) or (has_flags and each.title == "Flags"))]


def _reworded(section: Section) -> Section:
    if section.kind == "text":
        return replace(section, text=for_the_owner(section.text))
    return replace(section, title=for_the_owner(section.title))


def _sections_of(text: str) -> list[Section]:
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
