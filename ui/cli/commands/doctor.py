"""doctor."""

from typing import Annotated

from typer import Option

from ....core.errors import Refusal
from ....core.inbox.callers import refuse_lanes
from ....core.text import counted, one_line
from ..caller import local_caller
from ..output import progress, show, table


def doctor(
    deep: Annotated[
        bool, Option("--deep", help="Also sign a commit, and run the commands in a fresh worktree.")
    ] = False,
) -> None:
    """Check that a board could run here with nobody watching, and give the fix for each problem."""
    from ...doctor.examination import examine

    refuse_lanes(local_caller(), "examine the set-up")
    with progress() as stage:
        findings = examine(deep, stage)
    rows: list[list[str]] = []
    for finding in findings:
        rows.append([finding.level, finding.topic, one_line(finding.text, 600)])
        if finding.fix:
            rows.append(["", "", f"Fix: {finding.fix}"])
    errors, warnings = ([each for each in findings if each.level == level] for level in ("error", "warning"))
    counts = f"{counted(len(errors), 'error')}, {counted(len(warnings), 'warning')}"
    data = {"findings": [each.model_dump() for each in findings], "errors": len(errors), "warnings": len(warnings)}
    show(data, table(rows, "") + ("" if errors else f"\n\n{counts}"))
    if errors:
        raise Refusal(f"\n{counts}", "apply the fixes above, and run laneherd doctor again")
