"""check and validate. Neither needs the engine."""

import os
import textwrap
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

from typer import Argument, Exit, Option

from ....core.errors import Invalid, Refusal
from ....core.text import counted, listed, one_line
from ..current_checkout import require_checkout
from ..event_loop import run_async
from ..options import Root
from ..output import AS_JSON, progress, say, say_aside, show

if TYPE_CHECKING:
    from ....engine.lanes.local_check import CheckResult


def check(
    fast: Annotated[bool, Option("--fast", help="Leave out types and tests.")] = False,
    base: Annotated[
        str | None, Option(metavar="REF", help="Compare with this branch or commit instead of the base branch.")
    ] = None,
) -> None:
    """Check what has changed here: lint, types, tests, the project's own checks, and the rules for plans and files."""
    from ....core.checks.flags import flag_lines
    from ....core.checks.reviews import routed
    from ....core.checks.rules import State
    from ....engine.lanes.local_check import prepare_check

    def tell(text: str) -> None:
        if not AS_JSON.get():
            say(text)

    with progress("Reading what has changed"):
        local = run_async(prepare_check(checkout := require_checkout(), Path.cwd(), base))
    files, results, since = local.changes.paths, [*local.rules], f"since {local.base} ({local.changes.fork[:8]})"
    tell(f"{counted(len(files), 'file')} changed {since}" if files else f"Nothing has changed {since}.")
    for result in results:
        tell(_result_text(result))
    for number, command in enumerate(local.commands, 1):
        with progress(f"{command.name} ({number} of {len(local.commands)}): {command.line}"):
            results.append(local.run(command, fast))
        tell(_result_text(results[-1]))
    if files and not local.commands:
        tell("No lint, typecheck or test command applies to these files; laneherd config shows what is set.")
    with progress("Trying the base's version of the changed tests"):
        flags = run_async(local.flags(checkout, results, fast))
    if flags:
        tell(f"Flags:\n{textwrap.indent(flag_lines(flags), '  ')}")
    reviewers = routed(local.config.check.routes, files)
    if files:
        tell("Reviewers:" if reviewers else "Reviewers: none")
        for each in reviewers:
            tell(
                f"  {each.name}: {counted(len(each.files), 'file')}" + (f" ({one_line(each.why)})" if each.why else "")
            )
    counts = {state: sum(result.state == state for result in results) for state in get_args(State)}
    data = {
        "base": local.base,
        "fork": local.changes.fork,
        "files": files,
        "packages": sorted({command.package for command in local.commands if command.package}),
        "checks": [*map(asdict, results)],
        "flags": [each.model_dump(exclude={"work"}) for each in flags],
        "reviewers": [reviewer.model_dump() for reviewer in reviewers],
        "counts": counts,
    }
    show(data, ", ".join(f"{counts[state]} {state}" for state in ("passed", "failed", "warned", "skipped")))
    if counts["failed"]:
        raise Exit(1)


def validate(
    paths: Annotated[
        list[Path] | None, Argument(metavar="PATH", help="Boards, plans, tasks, pipelines, sources or a config.")
    ] = None,
    root: Root = None,
    strict: Annotated[bool, Option("--strict", help="Take warnings as errors.")] = False,
) -> None:
    """Check files, and name each problem's file and line. Without paths: all that laneherd would read here."""
    from ....engine.projects.validation import check_files

    checked, problems, warnings = run_async(check_files(paths or [], root, os.environ))
    data = {"files": [*checked], "problems": [*map(vars, problems)], "warnings": [*map(vars, warnings)]}
    data["read"] = [f"{name}: {line}" for name, read in checked.items() for line in read]
    problems += warnings if strict else []
    for warning in warnings if not (strict or AS_JSON.get()) else ():
        say_aside(f"{warning.file}:{warning.line}: warning: {warning.message}")
    if AS_JSON.get() or not problems:
        lines = [f"{name}: ok" + (", " + "\n  ".join(read) if read else "") for name, read in checked.items()]
        show(data, "\n".join(lines) or "There is no board, plan, pipeline or config to check.")
    if problems:
        again = [*map(str, paths or []), f"--root {root}" if root else "", "--strict" if strict else ""]
        raise Refusal(
            Invalid(problems).cause, " ".join(["correct that, then run: laneherd validate", *filter(None, again)])
        )


def _result_text(result: "CheckResult") -> str:
    from ....core.checks.rules import located

    facts = [
        one_line(result.command or "", 80),
        result.numbers,
        f"exit code {result.exit_code}" if result.exit_code else "",
    ]
    if result.seconds is not None:
        facts.append(f"{result.seconds:.1f} s")
    elif result.state == "skipped":
        facts.append("--fast")
    head = f"{result.state:8} {one_line(result.name)}" + (f"  ({', '.join(filter(None, facts))})" if any(facts) else "")
    details = [*map(located, result.problems), *(f"warning: {located(each)}" for each in result.warnings)]
    return "\n".join(filter(None, [head, textwrap.indent(listed(details) or result.output.strip("\n"), " " * 9)]))
