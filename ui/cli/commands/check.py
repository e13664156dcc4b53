"""check. It needs no engine."""

from typing import Annotated

from typer import Exit, Option

from .options import Json


def check(
    fast: Annotated[bool, Option("--fast", help="Leave out types and tests.")] = False,
    base: Annotated[str | None, Option(metavar="REF", help="Compare with this, and not with the base branch.")] = None,
    as_json: Json = False,
) -> None:
    """Check what has changed here: lint, types, tests, the project's own checks, and the rules for plans and files."""
    from ..check import check_here

    if not check_here(fast, base, as_json):
        raise Exit(1)
