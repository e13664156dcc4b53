"""From a failed check's output to the tests that failed and the lines that say why."""

import re
from collections.abc import Sequence

from pydantic import BaseModel

from ..text import listed, plain
from .ci_tools import TOOLS, Lines

MAX_READ = 1_000_000
MAX_LINE = 500
MAX_TESTS = 200
MAX_ERRORS = 30
MAX_SECTIONS = 5
MAX_EXCERPT = 4000
MAX_DIGEST = 6000
_LEFT_OUT = "[earlier output left out]\n"
_LAST_LINES = 30

_TIME = re.compile(r"\ufeff?\[?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)\]? ?")
_RUNNER = re.compile(r"##\[(?:end)?group\]|##\[error\]Process completed with exit code|::(?:end)?group::")
_ERROR = re.compile(
    r"^E |^\S+:\d+(:\d+)?: |(error|exception)s?\b|\b(err|fail|failed|failure|fatal|panic|panicked|timed out|not ok)\b",
    re.IGNORECASE,
)
_VERDICT = re.compile(r"\s*(FAIL(ED)?:? (?!\()|not ok )")
_COUNT = re.compile(
    r"\b(\d+) (?:failed|failing|failures?)\b|\b(?:failures|errors)[=:] ?(\d+)|^[#ℹ] fail (\d+)", re.IGNORECASE
)


class Diagnosis(BaseModel):
    tools: tuple[str, ...] = ()
    """Whose output was recognised."""
    tests: tuple[str, ...] = ()
    others: int = 0
    """Failures without a name in `tests`: a file that does not load, a crash, a test that was only counted."""
    errors: tuple[str, ...] = ()
    """The last lines that speak of an error."""
    excerpt: str = ""
    """Empty only for a log that is."""


def diagnose(output: str) -> Diagnosis:
    lines = _lines(output)
    found = {tool: findings for tool, read in TOOLS.items() if (findings := read(lines))}
    errors = list(dict.fromkeys(line.strip() for line in lines if _ERROR.search(line)))[-MAX_ERRORS:]
    tests = list(dict.fromkeys(test for findings in found.values() for test in findings.tests))
    sections = [section for findings in found.values() for section in findings.sections if any(section)]
    others = sum(findings.others for findings in found.values()) if found else _failures_in(lines)
    return Diagnosis(
        tools=tuple(found),
        tests=tuple(tests[:MAX_TESTS]),
        others=others + len(tests[MAX_TESTS:]),
        errors=tuple(errors),
        excerpt=_excerpt(sections) or _text(errors or lines[-_LAST_LINES:])[-MAX_EXCERPT:],
    )


def digest_of(output: str) -> str:
    """For a repair prompt. It has yet to be quoted."""
    found, end = diagnose(output), _text(_lines(output))
    if not found.tools:
        return end if len(end) <= MAX_DIGEST else _LEFT_OUT + end[len(_LEFT_OUT) - MAX_DIGEST :]
    tests = f"Failing tests:\n{_beginning(listed(found.tests).splitlines(), 1200)}\n\n" if found.tests else ""
    # The closing count is there, and whatever else has failed after the tests.
    last = _text(end.split("\n")[-8:])[-600:]
    return f"{tests}{found.excerpt}\n\nThe output ends:\n{last}"


def _lines(output: str) -> list[str]:
    """Without colours, time stamps, a runner's marks, or its echo of the step's script."""
    lines, group = list[str](), None
    for line in plain(output[-MAX_READ:]).split("\n"):
        line = line[time.end() :] if (time := _TIME.match(line)) else line
        if not _RUNNER.match(line):
            lines.append(line[:MAX_LINE].rstrip())
            continue
        # A script may call a group of its own "Run tests".
        if group is not None and any(each.startswith("shell: ") or each == "with:" for each in lines[group:]):
            del lines[group:]
        group = len(lines) if line.startswith("##[group]Run ") else None
    while lines and not lines[-1]:
        lines.pop()
    return lines


def _failures_in(lines: Lines) -> int:
    """As far as that shows in the output of a tool that is not known."""
    counts = [sum(int("".join(groups)) for groups in _COUNT.findall(line)) for line in lines]
    return max([len({line for line in lines if _VERDICT.match(line)}), *counts])


def _excerpt(sections: Sequence[Lines]) -> str:
    shown = sections[:MAX_SECTIONS]
    more = [f"[{len(sections) - len(shown)} more left out]"] if len(sections) > len(shown) else []
    return "\n\n".join([*(_beginning(section, MAX_EXCERPT // len(shown) - 20) for section in shown), *more])


def _beginning(lines: Lines, limit: int) -> str:
    text = _text(lines)
    return text if len(text) <= limit else text[:limit].rpartition("\n")[0] + "\n[…]"


def _text(lines: Lines) -> str:
    return "\n".join(lines).strip("\n")
