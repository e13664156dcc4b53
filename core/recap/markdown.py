"""A recap as the body of the final pull request."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..forge.inert import inert_block, inert_line
from ..text import ends_of
from .model import Recap, WorkRecap
from .ranking import FINE, sections_of
from .text import summary
from .wording import OTHER_COMMITS, agent_messages, commit_line, facts, figures_line, outcome

MAX_RECAP = 50_000
"""It leaves a pull request's body room for the list of commits, and for the repository's template."""


@dataclass(frozen=True)
class _Limits:
    words: int
    """The characters of each message. 0 leaves them out."""
    facts: int
    """How many of each kind."""
    width: int


_LIMITS = (_Limits(3000, 50, 900), _Limits(800, 10, 500), _Limits(300, 5, 300), _Limits(0, 2, 200), _Limits(0, 0, 200))


def recap_markdown(recap: Recap, limit: int = MAX_RECAP) -> str:
    """It says nothing of the final request, so that it changes only with the work.

    To fit, first the agents' words get shorter, and then the lists. Last of all, the work at the end is left out."""
    command = f"laneherd recap {recap.board} --full"
    mark = f"**Shortened to fit.** The whole recap: {inert_line(command)}"
    kept: list[str] = []
    for limits in _LIMITS:
        kept, is_whole = _as_many_as_fit(_blocks(recap, limits), limit - len(mark))
        if is_whole and limits is _LIMITS[0]:
            return "\n\n".join(kept)
        if is_whole:
            break
    return "\n\n".join([*kept, mark])


def _as_many_as_fit(blocks: Iterator[str], left: int) -> tuple[list[str], bool]:
    kept: list[str] = []
    for block in blocks:
        if (left := left - len(block) - 2) < 0:
            return kept, False
        kept.append(block)
    return kept, True


def _blocks(recap: Recap, limits: _Limits) -> Iterator[str]:
    yield f"**{inert_line(summary(recap))}**"
    if recap.head:
        yield f"This describes {inert_line(recap.branch)} at {recap.head[:12]}."
    if recap.flags:
        yield "## Flags of the branch as a whole"
        yield _list("Flag", [*map(str, recap.flags)], limits)
    if recap.other_commits:
        yield f"## {OTHER_COMMITS}"
        yield _list("Commit", [*map(commit_line, recap.other_commits)], limits)
    for title, work in sections_of(recap.work).items():
        yield f"## {title}"
        yield from (_work(each, limits, is_folded=title == FINE or each.state == "dropped") for each in work)
    if recap.providers:
        yield "## Providers"
        yield _list("Setback", recap.providers, limits)


def _work(work: WorkRecap, limits: _Limits, is_folded: bool) -> str:
    parts = [f"### {inert_line(work.title, 200)}"]
    if work.state != "merged":
        parts.append(f"**State:** {inert_line(outcome(work), limits.width)}")
    if work.is_built and work.look:
        parts.append(f"**Why look:** {inert_line('; '.join(work.look))}")
    commit = work.commits.end[:12] if work.commits and work.state == "merged" else ""
    parts.append(" · ".join(filter(None, [commit, inert_line(figures_line(work))])))
    details = ["\n".join(_list(label, lines, limits) for label, lines in facts(work).items())]
    for who, text in agent_messages(work) if limits.words else ():
        details.append(inert_block(f"{who}:\n\n{ends_of(text, limits.words)}"))
    if is_folded and any(details):
        details = ["<details><summary>Details</summary>", *details, "</details>"]
    parts += details
    if not work.is_built:
        way_on = [work.branch and f"Its branch is {work.branch}.", work.next and f"Next: {work.next}"]
        parts.append(inert_line(" ".join(filter(None, way_on))))
    return "\n\n".join(filter(None, parts))


def _list(label: str, lines: Sequence[str], limits: _Limits) -> str:
    shown = [f"- **{label}:** {inert_line(line, limits.width)}" for line in lines[: limits.facts]]
    if more := len(lines) - len(shown):
        shown.append(f"- **{label}:** {more} not shown")
    return "\n".join(shown)
