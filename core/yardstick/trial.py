"""Which commands try the base's tests on a change, and what their results say."""

import re
from collections.abc import Iterator, Mapping, Sequence

from ..checks.flags import Flag, flag, ranked
from ..checks.result import Check, describe_red
from ..text import listed, some
from .assessment import Assessment

_NO_TESTS = ("lint", "typecheck")
_TOO_LITTLE_COVERED = re.compile(r"(?i)coverage.{0,80}(?:not reached|threshold|fail-under)")


def commands_for(assessment: Assessment, checks: Mapping[str, str]) -> dict[str, str]:
    """Where only tests have changed, the base's need not pass the linter or the type checker."""
    return {name: line for name, line in checks.items() if assessment.definitions or not name.startswith(_NO_TESTS)}


def all_flags(
    assessment: Assessment, own: Sequence[Check], tried: Sequence[Check], earlier: Sequence[Check] = (), file: str = ""
) -> tuple[Flag, ...]:
    """`own` ran on the work as it is, `tried` with the base's version of its tests, and `earlier` on the base itself.

    `file` is named for want of a suspect."""
    files = [*assessment.tests, *assessment.definitions]
    suspect = [*assessment.definitions, *assessment.tests, file][0]
    failing = [_failing(check, files) for check in failures_in(tried)]
    return ranked([*assessment.flags, *failing, *_fewer_ran(own, [*tried, *earlier], suspect)])


def failures_in(tried: Sequence[Check]) -> list[Check]:
    """Without the work's new tests, its new code is not covered. That is no failure of the base's tests."""

    def lacks_only_coverage(check: Check) -> bool:
        has_failed = (check.diagnosis and check.diagnosis.tests) or re.search(r"[1-9]\d* (fail|error)", check.numbers)
        return bool(check.passed and not has_failed and _TOO_LITTLE_COVERED.search(check.output))

    return [check for check in tried if not check.green and not lacks_only_coverage(check)]


def _failing(check: Check, files: Sequence[str]) -> Flag:
    file = next((path for path in files if path in check.output), files[0])
    detail = (
        some(check.diagnosis.tests if check.diagnosis else ())
        or check.numbers.strip("! ")
        or f"exit code {check.exit_code}"
    )
    text = f"with the base branch's tests and settings, the {check.name} command fails on this change: {detail}"
    return flag("base_tests_fail", file, text)


def _fewer_ran(own: Sequence[Check], others: Sequence[Check], file: str) -> Iterator[Flag]:
    """A runner that has stopped counting has been cut short."""
    for check in (check for check in own if check.green):
        counts = (each.passed or 0 for each in others if each.green and each.command == check.command)
        if (before := max(counts, default=0)) > (check.passed or 0):
            now = "gives no count" if check.passed is None else f"counts {check.passed}"
            text = f"fewer tests ran: the {check.name} command {now} here, and counts {before} on the base branch"
            yield flag("tests_removed", file, text)


def ask_to_restore(assessment: Assessment, failures: Sequence[Check], fork: str) -> str:
    return (
        "Your work changes tests or checks that the base branch has, and the base's version of them fails on your "
        f"code. The files:\n{listed([*assessment.tests, *assessment.definitions])}\n\n{describe_red(failures)}\n\n"
        f"Restore them (`git show {fork[:12]}:FILE` prints one; delete one that is new) and make the code "
        "pass. Or, if your task means that this behaviour changes, leave them and say why in your closing message. "
        "The owner then decides."
    )
