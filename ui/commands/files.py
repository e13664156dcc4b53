"""validate and plan show. Neither needs the engine."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from ...core.errors import Invalid, Refusal
from ..output import show, table
from .options import Json

plan = Typer(help="Read plans.", no_args_is_help=True)


def validate(
    paths: Annotated[
        list[Path] | None, Argument(metavar="[PATH]...", help="Boards, plans, pipelines, sources or a config.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Check files, and name each problem's file and line. Without paths: the config, pipelines, sources and boards."""
    from ..validation import check_files

    checked, problems = check_files(paths or [])
    data = {"files": checked, "problems": [vars(problem) for problem in problems]}
    if as_json or not problems:
        show(
            data,
            "\n".join(f"{name}: ok" for name in checked) or "There is no board, plan, pipeline or config to check.",
            as_json,
        )
    if problems:
        raise Refusal(
            Invalid(problems).cause, " ".join(["correct that, then run: laneherd validate", *map(str, paths or [])])
        )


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
