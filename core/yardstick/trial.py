"""Which commands try the base's tests on a change, and what their results say."""

from collections.abc import Iterator, Mapping, Sequence

from ..checks.flags import Flag, flag, ranked, some
from ..checks.result import Check, describe_red
from ..text import listed
from .assessment import Assessment

_NO_TESTS = ("lint", "typecheck")


def commands_for(assessment: Assessment, checks: Mapping[str, str]) -> dict[str, str]:
    """Where only tests have changed, the base's need not pass the linter or the type checker."""
    return {name: line for name, line in checks.items() if assessment.definitions or not name.startswith(_NO_TESTS)}


def all_flags(assessment: Assessment, own: Sequence[Check], bases: Sequence[Check], file: str) -> tuple[Flag, ...]:
    """`own` ran on the work as it is, and `bases` with the base's tests. `file` is named for want of a suspect."""
    suspects = [*assessment.definitions, *assessment.tests, file]
    return ranked([*assessment.flags, *_failing(assessment, bases), *_fewer_ran(own, bases, suspects[0])])


def _failing(assessment: Assessment, bases: Sequence[Check]) -> Iterator[Flag]:
    files = [*assessment.tests, *assessment.definitions]
    for check in (check for check in bases if not check.green):
        file = next((path for path in files if path in check.output), files[0])
        failing = sorted(check.diagnosis.tests) if check.diagnosis else []
        detail = some(failing) or check.numbers or f"exit code {check.exit_code}"
        yield flag("base_tests_fail", file, f"as the base has it, {check.name} fails on this change: {detail}")


def _fewer_ran(own: Sequence[Check], bases: Sequence[Check], file: str) -> Iterator[Flag]:
    """A runner that has stopped counting has been cut short."""
    counts = {(check.name, check.command): check.passed or 0 for check in bases if check.green}
    for check in (check for check in own if check.green):
        if (before := counts.get((check.name, check.command), 0)) > (check.passed or 0):
            now = "no count" if check.passed is None else f"{check.passed}"
            yield flag("tests_removed", file, f"fewer tests ran in {check.name}: {now}, where the base's were {before}")


def ask_to_restore(assessment: Assessment, bases: Sequence[Check], fork: str) -> str:
    return (
        "Your work changes tests or checks that the base branch has, and the base's version of them fails on your "
        f"code. The files:\n{listed([*assessment.tests, *assessment.definitions])}\n\n{describe_red(bases)}\n\n"
        f"Restore them (`git show {fork[:12]}:FILE` prints one) and make the code pass. Or, if your task means that "
        "this behaviour changes, leave them and say why in your closing message. The owner then decides."
    )
