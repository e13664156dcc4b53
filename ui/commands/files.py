"""validate and plan show. Neither needs the engine."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from ...core.errors import Invalid, Refusal
from ...core.text import plain
from ..output import show, table
from .options import Json, Root

plan = Typer(help="Read plans.", no_args_is_help=True)


def validate(
    paths: Annotated[
        list[Path] | None, Argument(metavar="[PATH]...", help="Boards, plans, tasks, pipelines, sources or a config.")
    ] = None,
    root: Root = None,
    strict: Annotated[bool, Option("--strict", help="Take warnings about tasks and goals as errors.")] = False,
    as_json: Json = False,
) -> None:
    """Check files, and name each problem's file and line. Without paths: all that laneherd would read here."""
    from ..validation import check_files

    checked, problems, warnings = check_files(paths or [], root)
    data = {"files": checked, "problems": [*map(vars, problems)], "warnings": [*map(vars, warnings)]}
    problems += warnings if strict else []
    for warning in warnings if not (strict or as_json) else ():
        print(plain(f"{warning.file}:{warning.line}: warning: {warning.message}"), file=sys.stderr)
    if as_json or not problems:
        show(
            data,
            "\n".join(f"{name}: ok" for name in checked) or "There is no board, plan, pipeline or config to check.",
            as_json,
        )
    if problems:
        again = [*map(str, paths or []), *[f"--root {root}"] * bool(root), *["--strict"] * strict]
        raise Refusal(Invalid(problems).cause, " ".join(["correct that, then run: laneherd validate", *again]))


@plan.command("show")
def show_plan(file: Annotated[Path, Argument(metavar="FILE")], as_json: Json = False) -> None:
    """Show a plan's phases as laneherd reads them."""
    from ...adapters.files import read_text
    from ...core.plan import read_plan

    text = read_text(file, str(file))
    if text is None:
        raise Refusal(f"there is no file {file}", "name a plan: laneherd plan show PLAN.md")
    read = read_plan(text, str(file))
    if read.problems:
        raise Invalid(read.problems)
    fields = ("number", "title", "done", "total", "depends_on", "gates", "writes", "serial", "model")
    data = {"title": read.title, "phases": [{name: getattr(phase, name) for name in fields} for phase in read.phases]}
    rows: list[list[str]] = []
    for phase in read.phases:
        after = [*(f"P{number}" for number in phase.depends_on), *phase.gates]
        facts = {"after": after, "writes": phase.writes, "serial": phase.serial, "model": filter(None, [phase.model])}
        notes = "; ".join(f"{name} {text}" for name, values in facts.items() if (text := ", ".join(values)))
        rows.append([f"P{phase.number}", phase.title, f"{phase.done}/{phase.total}", notes])
    show(data, f"{read.title}\n{table(rows)}", as_json)
