"""The result of one of the project's commands."""

import re
from collections.abc import Sequence

from pydantic import BaseModel

from ..forge.ci_logs import Diagnosis, diagnose, digest_of
from ..text import one_line, plain, quoted
from .counts import passed_in

_MAX_SHOWN = 2000
_COUNT = re.compile(
    r"\b\d+ (passed|failed|passing|failing|tests?|errors?|problems?|examples?|warnings?)\b|^[#ℹ] (pass|fail) \d+"
    r"|\bTests run: \d+|^FAILED \((failures|errors)=\d+",
    re.IGNORECASE,
)


class Check(BaseModel):
    name: str
    command: str
    exit_code: int
    seconds: float
    numbers: str = ""
    """The command's own closing count, such as `12 passed`."""
    passed: int | None = None
    """How many tests it says have passed."""
    output: str = ""
    """For a red check, its failing tests and their errors, or else the end of it."""
    diagnosis: Diagnosis | None = None
    """Of all that a red check has printed."""
    commit: str | None = None
    """The head on which it was red."""
    timed_out: bool = False

    @property
    def green(self) -> bool:
        return self.exit_code == 0

    def __str__(self) -> str:
        verdict = "passed" if self.green else f"failed with exit code {self.exit_code}"
        return f"{self.name} {verdict} in {self.seconds:.1f} s" + (f" ({self.numbers})" if self.numbers else "")


def numbers_in(output: str) -> str:
    lines = [line.strip(" =") for line in plain(output[-4000:]).split("\n")]
    return one_line("; ".join([line for line in lines if _COUNT.search(line)][-2:]), 120)


def check_of(name: str, line: str, exit_code: int, seconds: float, output: str, ended_after: float | None) -> Check:
    """`ended_after` is the time limit, for a command that has met it."""
    code, shown = exit_code or int(ended_after is not None), line.encode(errors="replace").decode()
    numbers, passed = numbers_in(output), passed_in(output)
    check = Check(name=name, command=shown, exit_code=code, seconds=seconds, numbers=numbers, passed=passed)
    if check.green:
        return check
    found = diagnose(output)
    if ended_after is not None:
        output += f"\n[ended after {ended_after:g} s, the limit of lanes.command_timeout]"
        found.others += 1
    return check.model_copy(update={"output": digest_of(output), "diagnosis": found, "timed_out": bool(ended_after)})


def red_of(checks: Sequence[Check]) -> list[Check]:
    return [check for check in checks if not check.green]


def describe_red(checks: Sequence[Check]) -> str:
    return "\n\n".join(
        f"The {check.name} command `{check.command[:_MAX_SHOWN]}{'…' * (len(check.command) > _MAX_SHOWN)}` "
        f"failed with exit code {check.exit_code}. Its output, quoted:\n{quoted(check.output)}"
        for check in checks
        if not check.green
    )
