"""validate, which needs no engine."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ....core.errors import Invalid, Refusal
from ....core.text import plain
from ..output import show
from .options import Json, Root


def validate(
    paths: Annotated[
        list[Path] | None, Argument(metavar="PATH", help="Boards, plans, tasks, pipelines, sources or a config.")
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
