"""source add, source try, source list and secret set."""

import os
import re
import shlex
import sys
from collections.abc import Sequence
from getpass import getpass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Context, Option, Typer

from ....core.errors import Refusal
from ....core.text import counted
from ....core.times import duration_text
from ..caller import start_request
from ..client import Client, EngineDown
from ..current_checkout import require_checkout
from ..event_loop import run_async
from ..options import Everywhere, usage_of
from ..output import AS_JSON, Data, clock, say_aside, show, table

MAX_SECRET = 65_536

source = Typer(help="Follow tickets, errors and status pages.")
secret = Typer(help="Keep tokens for sources, channels and pipelines.")


@source.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def add(
    context: Context,
    recipe: Annotated[
        str | None, Argument(metavar="RECIPE", help="Without it, list the recipes and their flags.")
    ] = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="The source's name; by default the recipe's.")
    ] = None,
    every: Annotated[str | None, Option(metavar="DURATION", help="How often it is read; by default 5m.")] = None,
) -> None:
    """Write a source's file. The recipe's keys are flags, such as --site; in a terminal, it asks for the rest."""
    from ....engine.setup.source_drafts import draft_source, new_source_file, recipe_named, write_draft
    from ...setup.questions import answered, asker, flags_in

    if recipe is None:
        _list_recipes()
        return
    checkout, chosen, name = require_checkout(), recipe_named(recipe), name or recipe
    file = new_source_file(checkout, name)
    with usage_of():
        text, secrets = draft_source(name, recipe, answered(chosen, flags_in(context.args, chosen), asker()), every)
    write_draft(file, text)
    show_draft(name, checkout.name_of(file), text, secrets, f"laneherd source try {name}", "laneherd up")


@source.command("try")
def try_(
    wanted: Annotated[str, Argument(metavar="NAME-OR-FILE", help="A source's name, or its file.")],
    raw: Annotated[bool, Option("--raw", help="Also show the service's raw replies.")] = False,
) -> None:
    """Read a source once, and show its entries and a sample report. Nothing is reported or remembered."""
    from ....adapters.project.checkout import Checkout
    from ....engine.sources.trial import SourceTrial, try_source
    from ....sources.files import source_named
    from ...views.source_trial import trial_text

    checkout = run_async(Checkout.worktree_at(Path.cwd(), os.environ))
    filled = source_named(checkout, Path.cwd(), wanted)

    async def exported(name: str) -> str | None:
        return os.environ.get(name)

    if missing := [name for name in filled.secrets if not os.environ.get(name)]:
        try:
            trial = SourceTrial(
                **Client().post(
                    "/sources/try", start_request(Path.cwd()) | {"source": wanted, "raw": raw}, patient=True
                )
            )
        except EngineDown:
            raise Refusal(
                f"the secret {missing[0]} is not exported, and a stored one can only be read by the engine",
                f"export {missing[0]}=…, or: laneherd up",
            ) from None
    else:
        trial = run_async(try_source(filled, checkout, exported, raw))
    if (text := trial_text(trial)) or AS_JSON.get():
        show(trial.model_dump(), text)
    if trial.error:
        look = "correct its file or its secrets" if raw else f"laneherd source try {wanted} --raw"
        if filled.source.command and not trial.entries:
            look = f"its standard error is never shown, so run it yourself: {shlex.join(filled.source.command)}"
        raise Refusal(f"source {trial.name} failed: {trial.error}", look)


@source.command("list")
def list_(everywhere: Everywhere = False) -> None:
    """Show each source, when it was last read, and why it fails."""
    sources = Client().get_here("/sources", everywhere)
    several = len({each["project"] for each in sources}) > 1
    rows = [
        [
            f"{s['project']}/{s['name']}" if several else s["name"],
            s["state"],
            f"every {duration_text(s['every'])}",
            _health(s),
        ]
        for s in sources
    ]
    show(sources, table(rows, "") or "This project has no source.\nNext: laneherd source add")


@secret.command("set")
def set_(name: Annotated[str, Argument(metavar="NAME", help="As in ${{ secrets.NAME }}.")]) -> None:
    """Store a secret as a Prefect Secret block. It asks for the value, or reads it from standard input."""

    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,99}", name):
        raise BadParameter("a name has letters, digits and _, and the value is asked for", param_hint="NAME")
    client = Client()
    client.bring_up()
    value = (getpass(f"{name}: ") if sys.stdin.isatty() else sys.stdin.read(MAX_SECRET + 1)).strip("\ufeff \t\r\n")
    if not 0 < len(value) <= MAX_SECRET:
        raise Refusal(f"the value is empty, or has more than {MAX_SECRET:,} characters", f"laneherd secret set {name}")
    stored = client.post("/secrets", {"name": name, "value": value})
    show(stored, f"Stored {name} as the Secret block {stored['block']}.")
    for project in stored["shadowed_in"]:
        say_aside(f"In {project}, the exported {name} comes first: unset it and run laneherd up there.")


def show_draft(name: str, file: str, text: str, secrets: Sequence[str], *then: str) -> None:
    """`then` has the commands that follow, once the secrets are set."""
    exports = [f"export {each}=…   (or: laneherd secret set {each})" for each in secrets if not os.environ.get(each)]
    steps = "\n".join(f"  {step}" for step in [*exports, *then])
    show({"name": name, "file": file, "secrets": secrets}, f"Wrote {file}:\n\n{text}\nNext:\n{steps}")


def _list_recipes() -> None:
    from ....sources.files import recipes
    from ...setup.questions import question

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
    show(data, "\n\n".join([*parts, "Next: laneherd source add RECIPE"]))


def _health(source: Data) -> str:
    if source["failing_since"]:
        return f"since {clock(source['failing_since'])}: {source['problem']}"
    return f"{counted(source['entries'], 'entry', 'entries')} at {clock(source['read'])}" if source["read"] else ""
