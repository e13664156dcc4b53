"""A recap as plain text, for a terminal, a request and a chat."""

from collections.abc import Iterator
from textwrap import indent

from ..text import counted, one_line, plain, quoted
from .gist import gist_of
from .model import Recap, WorkRecap
from .ranking import FINE, GOING_ON, sections_of
from .wording import (
    OTHER_COMMITS,
    agent_messages,
    branch_status,
    commit_line,
    facts,
    figures_line,
    headline,
    outcome,
    totals,
)

MOST_WORK = 50
"""Of each section. This and the bounds below do not hold for the full text."""
MOST_FACTS = 10
"""Of each kind, for a piece of work."""
_FACT = 900
_WORDS_LINES = 5
_WORDS = 500
_GIST = 110
_WHOLE = 10**6


def recap_text(recap: Recap, *, full: bool = False) -> str:
    """What `laneherd recap` prints."""
    first, *rest = _summary_parts(recap)
    top = [f"{recap.board}: {first}", *rest, one_line(branch_status(recap), 600)]
    top += [recap.final.url] if recap.final and recap.final.url else []
    ways = (
        []
        if full
        else [f"To see all of it, with a git diff command for each change: laneherd recap {recap.board} --full"]
    )
    if any(each.state == "merged" for each in recap.work):
        ways.append("To take work out, or have it built again: laneherd drop WORK, laneherd redo WORK --hint …")
    if recap.next:
        ways.append(f"Next: read the change in laneherd board, then {recap.next}")
    return "\n\n".join(["\n".join(top), *details_of(recap, full=full), "\n".join(ways)]).strip()


def recap_in_a_message(recap: Recap, *, with_figures: bool = True) -> str:
    """For a request or an event, of which a chat shows the first lines. The figures need what git adds to a recap."""
    return "\n".join([lead_of(recap), *details_of(recap, with_figures=with_figures)])


def lead_of(recap: Recap) -> str:
    return f"{summary(recap)}\nThe whole recap: laneherd recap {recap.board}"


def summary(recap: Recap) -> str:
    return " ".join(_summary_parts(recap))


def _summary_parts(recap: Recap) -> list[str]:
    used = "" if recap.spending.is_empty else f"Used: {recap.spending}"
    return [f"{part}." for part in (headline(recap), *recap.unmet[:MOST_FACTS], totals(recap), used) if part]


def details_of(recap: Recap, *, full: bool = False, with_figures: bool = True) -> Iterator[str]:
    if recap.flags:
        yield _section(f"Flags of {recap.branch} as a whole", _bounded([*map(str, recap.flags)], 2 * MOST_FACTS, full))
    if recap.other_commits:
        yield _section(OTHER_COMMITS, _bounded([*map(commit_line, recap.other_commits)], 2 * MOST_FACTS, full))
    for title, work in sections_of(recap.work).items():
        is_short = title in (FINE, GOING_ON) and not full
        shown = work if full else work[:MOST_WORK]
        more = [f"… and {len(work) - len(shown)} more"] if len(shown) < len(work) else []
        parts = [*(_work(each, is_short, full, with_figures) for each in shown), *more]
        yield _section(title, parts if is_short else ["\n\n".join(parts)])
    if recap.providers:
        yield _section("Providers", _bounded(recap.providers, MOST_FACTS, full))
    if recap.earlier:
        yield f"Not shown: {counted(recap.earlier, 'row')} done before."


def _section(title: str, parts: list[str]) -> str:
    return f"{title}:\n" + indent("\n".join(parts), "  ")


def _work(work: WorkRecap, is_short: bool, full: bool, with_figures: bool) -> str:
    how = "; ".join(work.look if work.state == "merged" else [outcome(work), *(work.look if work.is_built else ())])
    lines = [figures_line(work)] if with_figures else []
    lines += [f"git diff {work.commits.start[:12]} {work.commits.end[:12]}"] if full and work.commits else []
    if work.state == "dropped" and not full:
        lines = [_branch_and_next(work)]
    elif is_short:
        lines += [f"> {one_line(gist_of(work.message), _GIST)}"] if work.message else []
    else:
        for label, own in ({"You asked": work.hints} | facts(work)).items():
            lines += [f"{label}: {line}" for line in _bounded(own, MOST_FACTS, full)]
        later = [("After a repair it said", text) for text in work.later_messages]
        for number, (who, text) in enumerate([*agent_messages(work)[:1], *later] if full else agent_messages(work)):
            lines += [f"{who}:"] if number else []
            lines.append(quoted(text if full else _opening(text), _WHOLE))
        lines.append(_branch_and_next(work))
    title = one_line(": ".join(filter(None, [work.title, how])), _FACT)
    return "\n".join([title, *(indent(line, "  ") for line in lines if line)])


def _branch_and_next(work: WorkRecap) -> str:
    kept = f"Branch {work.branch}; laneherd runs {work.run}" if work.branch and not work.is_built else ""
    return "\n".join(filter(None, [kept, work.next and f"Next: {work.next}"]))


def _opening(text: str) -> str:
    whole = "\n".join(line for line in plain(text).split("\n") if line.strip())
    start = "\n".join(whole.split("\n")[:_WORDS_LINES])[:_WORDS]
    return start if start == whole else f"{start} […]"


def _bounded(lines: list[str], most: int, full: bool) -> list[str]:
    shown = [one_line(line, _WHOLE if full else _FACT) for line in (lines if full else lines[:most])]
    return [*shown, f"… and {len(lines) - most} more"] if len(shown) < len(lines) else shown
