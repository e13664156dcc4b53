"""source add, source try, source list and secret set."""

import os
import re
import shlex
import sys
from getpass import getpass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Context, Option, Typer

from ....core.errors import Refusal
from ....core.text import counted
from ..client import Client, EngineDown
from ..event_loop import run_async
from ..output import Data, clock, show, table
from .options import Everywhere, Json, ask_in_terminal, usage_of

MAX_SECRET = 65_536

source = Typer(no_args_is_help=True, help="Follow tickets, errors and status pages.")
secret = Typer(no_args_is_help=True, help="Keep tokens for sources, channels and pipelines.")


@source.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def add(
    context: Context,
    recipe: Annotated[
        str | None, Argument(metavar="RECIPE", help="Without it, list the recipes and their flags.")
    ] = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Of the source and its file; else the recipe's.")
    ] = None,
    every: Annotated[str | None, Option(metavar="DURATION", help="How often it is read; else 5m.")] = None,
    as_json: Json = False,
) -> None:
    """Write a source's file. The recipe's keys are flags, such as --site; in a terminal, it asks for the rest."""
    from ....sources.files import project_sources
    from ...setup.source_drafts import answered, draft, flags_in, recipe_named, write_draft
    from ..current_checkout import require_checkout

    if recipe is None:
        _list_recipes(as_json)
        return
    checkout, chosen, name = require_checkout(), recipe_named(recipe), name or recipe
    file = checkout.sources / f"{name}.yaml"
    if name in project_sources(checkout) or file.exists():
        raise Refusal(f'there is a source "{name}" already', "edit its file, or give this one another --name")
    with usage_of():
        given = answered(chosen, flags_in(context.args, chosen), ask_in_terminal if sys.stdin.isatty() else None)
        text, filled = draft({"name": name, "recipe": recipe, "with": given} | ({"every": every} if every else {}))
    told = write_draft(checkout, file, text, filled.secrets, [f"laneherd source try {name}", "laneherd up"])
    show({"name": name, "file": checkout.name_of(file), "secrets": filled.secrets}, told, as_json)


@source.command("try")
def try_(
    wanted: Annotated[str, Argument(metavar="NAME-OR-FILE")],
    raw: Annotated[bool, Option("--raw", help="Show each reply too.")] = False,
    as_json: Json = False,
) -> None:
    """Read a source once, and show its entries and a sample report. Nothing is reported or remembered."""
    from ....engine.sources.trial import SourceTrial, trial_text, try_source
    from ....sources.files import source_named
    from ..lifecycle import arrival
    from ..validation import tree_of

    checkout = run_async(tree_of(Path.cwd(), os.environ))
    filled = source_named(checkout, Path.cwd(), wanted)

    async def exported(name: str) -> str | None:
        return os.environ.get(name)

    if missing := [name for name in filled.secrets if not os.environ.get(name)]:
        try:
            trial = SourceTrial(
                **Client().post("/sources/try", arrival(Path.cwd()) | {"source": wanted, "raw": raw}, patient=True)
            )
        except EngineDown:
            raise Refusal(
                f"the secret {missing[0]} is not exported, and a stored one can only be read by the engine",
                f"export {missing[0]}=…, or: laneherd up",
            ) from None
    else:
        trial = run_async(try_source(filled, checkout, exported, raw))
    if as_json or trial_text(trial):
        show(trial.model_dump(), trial_text(trial), as_json)
    if trial.error:
        look = "correct its file or its secrets" if raw else f"laneherd source try {wanted} --raw"
        if filled.source.command and not trial.entries:
            look = f"its standard error is never shown, so run it yourself: {shlex.join(filled.source.command)}"
        raise Refusal(f"source {trial.name} failed: {trial.error}", look)


@source.command("list")
def list_(everywhere: Everywhere = False, as_json: Json = False) -> None:
    """Show each source, when it was last read, and why it fails."""
    sources = Client().get("/sources", directory=None if everywhere else Path.cwd())
    several = len({each["project"] for each in sources}) > 1
    rows = [
        [f"{s['project']}/" * several + s["name"], s["state"], f"every {_pace(s['every'])}", _health(s)]
        for s in sources
    ]
    show(sources, table(rows, "") or "This project has no source.\nNext: laneherd source add", as_json)


@secret.command("set")
def set_(
    name: Annotated[str, Argument(metavar="NAME", help="As in ${{ secrets.NAME }}.")], as_json: Json = False
) -> None:
    """Store a secret as a Prefect Secret block. It asks for the value, or reads it from standard input."""
    from ..lifecycle import bring_up

    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,99}", name):
        raise BadParameter("a name has letters, digits and _, and the value is asked for", param_hint="NAME")
    client = Client()
    bring_up(client)
    value = (getpass(f"{name}: ") if sys.stdin.isatty() else sys.stdin.read(MAX_SECRET + 1)).strip("\ufeff \t\r\n")
    if not 0 < len(value) <= MAX_SECRET:
        raise Refusal(f"the value is empty, or has more than {MAX_SECRET:,} characters", f"laneherd secret set {name}")
    stored = client.post("/secrets", {"name": name, "value": value})
    show(stored, f"Stored {name} as the Secret block {stored['block']}.", as_json)
    for project in stored["shadowed_in"]:
        print(f"In {project}, the exported {name} comes first: unset it and run laneherd up there.", file=sys.stderr)


def _list_recipes(as_json: bool) -> None:
    from ....sources.files import recipes
    from ...setup.source_drafts import question

    known = {name: read() for name, read in recipes().items()}
    data: list[dict[str, Any]] = [
        {
            "name": name,
            "description": recipe.description,
            "inputs": {k: {"required": i.required, **i.model_dump()} for k, i in recipe.inputs.items()},
        }
        for name, recipe in known.items()
    ]
    parts = [
        "\n".join([f"{name}: {recipe.description}", *(f"  --{question(*each)}" for each in recipe.inputs.items())])
        for name, recipe in known.items()
    ]
    show(data, "\n\n".join([*parts, "Next: laneherd source add RECIPE"]), as_json)


def _pace(seconds: float) -> str:
    return next(
        (f"{seconds / size:g}{unit}" for unit, size in (("h", 3600), ("m", 60)) if seconds % size == 0), f"{seconds:g}s"
    )


def _health(source: Data) -> str:
    if source["failing_since"]:
        return f"since {clock(source['failing_since'])}: {source['problem']}"
    return f"{counted(source['entries'], 'entry', 'entries')} at {clock(source['read'])}" if source["read"] else ""
