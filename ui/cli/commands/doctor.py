"""doctor."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

from typer import Option

from ....adapters.system.release import release
from ....core.errors import Refusal
from ....core.inbox.callers import refuse_lanes
from ....core.setup.findings import Finding, error, ok
from ....core.text import counted, one_line
from ..caller import start_request
from ..client import Client, EngineDown, EngineGaveUp, EngineSlow, OtherRelease
from ..current_checkout import require_checkout
from ..event_loop import run_async
from ..output import progress, show, table


def doctor(
    deep: Annotated[
        bool, Option("--deep", help="Also sign a commit, and run the commands in a fresh worktree.")
    ] = False,
) -> None:
    """Check that a board could run here with nobody watching, and give the fix for each problem."""
    refuse_lanes((client := Client()).caller, "examine the set-up")
    with progress() as stage:
        findings = findings_here(client, deep, stage)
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


def findings_here(client: Client, deep: bool, stage: Callable[[str], None]) -> list[Finding]:
    from ....engine.doctor.examination import examine

    engine, usable = _engine(client)
    try:
        checkout = require_checkout()
    except Refusal as refusal:
        return [Finding.refused("git", refusal), engine]

    def ask_engine() -> list[Finding]:
        return [*map(Finding.model_validate, client.post("/doctor/credentials", start_request(checkout.root)))]

    return run_async(examine(checkout, deep, stage, engine, ask_engine if usable else None))


def _engine(client: Client) -> tuple[Finding, bool]:
    """Also whether it can be asked."""
    from ....adapters.system.shared_config import read_shared

    try:
        client.get("/ready")
    except EngineGaveUp as refusal:
        return Finding.refused("engine", refusal), False
    except EngineDown:
        return ok("engine", f"not running; start, run and plan new will start {release()}"), False
    except (OtherRelease, EngineSlow) as refusal:
        return Finding.refused("engine", refusal), False
    # A section with an error is a finding about the files.
    with suppress(Refusal):
        shared, running = read_shared(os.environ), client.home.endpoints()
        if running and running.shared_server != (shared.prefect_url if shared else None):
            return error("engine", "it was started under another shared section", "laneherd down && laneherd up"), False
    return ok("engine", f"running {release()}"), True
