"""The sentences of a recap that its text, its Markdown and its page share."""

from collections import Counter
from dataclasses import dataclass

from ..inbox.digest import span
from ..scheduling.spending import dollars
from ..text import counted, one_line
from .model import Assumption, ChangeSize, Denial, OtherCommit, PassedTests, Recap, RecapFinding, WorkRecap
from .ranking import GOING_ON, NOT_BUILT, TO_LOOK_AT, sections_of

OTHER_COMMITS = "Commits that belong to no work"
UNSAID = "its agent has not said what it chose"


@dataclass(frozen=True)
class Figure:
    label: str
    value: str | None
    """None is unknown."""
    phrase: str
    """The value in a form that needs no label, such as "2 repairs"."""


def headline(recap: Recap) -> str:
    """Such as "4 of 6 rows built: 2 to look at, 1 set aside, 1 left out"."""
    sections = sections_of(recap.work)
    counts = Counter({"to look at": len(sections.get(TO_LOOK_AT, ())), "under way": len(sections.get(GOING_ON, ()))})
    counts.update(each.state for each in sections.get(NOT_BUILT, ()) if not each.is_correction)
    rows = [each for each in recap.work if not each.is_correction]
    built = f"{sum(each.is_built for each in rows)} of {counted(len(rows), 'row')} built"
    return ": ".join(filter(None, [built, ", ".join(f"{count} {what}" for what, count in counts.items() if count)]))


def totals(recap: Recap) -> str:
    """Such as "7 flags, 1 assumption". Dropped work does not count."""
    work = [each for each in recap.work if each.state != "dropped"]
    counts = {
        "flag": len(recap.flags) + sum(len(each.flags) for each in work),
        "assumption": sum(len(each.assumptions) for each in work),
        "denied permission": sum(len(each.denied) for each in work),
        "other commit": len(recap.other_commits),
    }
    return ", ".join(counted(count, noun) for noun, count in counts.items() if count)


def branch_status(recap: Recap) -> str:
    if recap.target is None:
        return f"Its work goes straight to {recap.branch}."
    if recap.final and recap.final.merged:
        return f"{recap.branch} is merged into {recap.target}."
    if recap.final and recap.final.request:
        asks = f"{recap.branch} is not on {recap.target} yet: request {recap.final.request} asks to merge it."
        return f"{asks} Screenshots: {recap.final.screenshots}." if recap.final.screenshots else asks
    if recap.final:
        return f"{recap.branch} is not on {recap.target}: {recap.final.reason}"
    return f"Its work goes to {recap.branch}, and nothing asks to merge that into {recap.target} yet."


def outcome(work: WorkRecap) -> str:
    """Its state with the reason, as one phrase."""
    if work.is_built:
        return work.reason
    return (" " if work.state == "dropped" else ": ").join(filter(None, [work.state, work.reason]))


def figures(work: WorkRecap) -> list[Figure]:
    """Empty for work that has not begun."""
    if work.run is None:
        return []
    size, used = work.size, work.spending
    lines = size and _size(size)
    tests = "; ".join(_passed(each, len(work.tests) > 1) for each in work.tests) or None
    repairs = None if work.repairs is None else len(work.repairs)
    time = None if work.seconds is None else f"{work.seconds:.0f} s" if work.seconds < 60 else span(work.seconds)
    tokens = None if used.tokens is None else f"{'at least ' if used.uncounted else ''}{used.tokens:,}"
    cost = None if used.cost is None else ("at least " if used.uncounted or used.unpriced else "") + dollars(used.cost)
    lines = lines or (None if work.state == "merged" else "no commit")
    return [
        Figure("Size", lines, lines or "size unknown"),
        Figure("Tests passed", tests, f"tests {tests or 'unknown'}"),
        Figure("Repairs", None if repairs is None else str(repairs), _repairs(repairs)),
        Figure("Time", time, time or "time unknown"),
        Figure("Tokens", tokens, f"{tokens} tokens" if tokens else "tokens unknown"),
        Figure("Cost", cost, cost or "cost unknown"),
    ]


def figures_line(work: WorkRecap) -> str:
    line = " · ".join(each.phrase for each in figures(work))
    return line.replace("tokens unknown · cost unknown", "tokens and cost unknown")


def facts(work: WorkRecap) -> dict[str, list[str]]:
    """Lines by their label, the gravest kind first. All of them are outside text."""
    found = {
        "Flag": [str(each) for each in work.flags],
        "Judged": [work.ruling.reason] if work.ruling and work.ruling.asks else [],
        "Assumed": [*map(_assumption, work.assumptions)],
        "An agent answered": [
            f"{one_line(each.question, 300)} → {each.answer} (request {each.request})" for each in work.vetted
        ],
        "Denied": [*map(_denial, work.denied)],
        "Finding": [*map(_finding, work.findings or ())],
        "Repair": [each.cause for each in work.repairs or ()],
    }
    return {label: lines for label, lines in found.items() if lines}


def agent_messages(work: WorkRecap) -> list[tuple[str, str]]:
    """Each with its label: the first, and the last if it may explain a flag or why the work is not built."""
    first = [("Its agent said", work.message)] if work.message else []
    last = work.later_messages[-1:] if work.flags or not work.is_built else []
    return [*first, *(("In the end it said", text) for text in last)]


def commit_line(commit: OtherCommit) -> str:
    return f"{commit.id[:8]} {commit.subject} ({commit.author}; {_size(commit.size)})"


def _size(size: ChangeSize) -> str:
    return f"+{size.added:,} −{size.removed:,} in {counted(size.files, 'file')}"


def _passed(tests: PassedTests, is_named: bool) -> str:
    before, after = ("unknown" if count is None else f"{count:,}" for count in (tests.before, tests.after))
    name = f"{tests.name} " if is_named else ""
    when = " when first merged" if tests.at_first_merge else " in its lane" if tests.in_its_lane else ""
    return f"{name}{before} → {after}{when}"


def _repairs(count: int | None) -> str:
    return "repairs unknown" if count is None else counted(count, "repair") if count else "no repair"


def _assumption(assumption: Assumption) -> str:
    question = assumption.question if len(assumption.question) <= 300 else assumption.question[:299] + "…"
    return f"{question} → {assumption.chosen or UNSAID} (assumption {assumption.request})"


def _denial(denial: Denial) -> str:
    return denial.permission + (f" ({denial.times} times)" if denial.times > 1 else "")


def _finding(finding: RecapFinding) -> str:
    return f"({finding.severity}{'' if finding.stands else ', before a repair'}) {finding}"
