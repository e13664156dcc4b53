"""init, config and uninstall. None needs the engine."""

import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ....core.errors import Refusal
from ....core.inbox.callers import refuse_lanes
from ....core.text import plain
from ..caller import local_caller
from ..output import show
from .options import Json

ForUser = Annotated[
    bool, Option("--global", help="In your home directory, for all projects; no repository is touched.")
]


def init(
    for_user: ForUser = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Ask nothing, and add the hooks.")] = False,
    hooks: Annotated[
        bool | None, Option("--hooks/--no-hooks", help="Add Claude Code's hooks and status line, or do not.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a config from what is detected or converted, and install the skills."""
    from ...setup.init import set_up, target_of
    from ...views.setup import set_up_data, set_up_text

    refuse_lanes(local_caller(changing=Path.home() if for_user else Path.cwd()), "set laneherd up")
    target = target_of("init", for_user)
    done = set_up(target, True if yes and hooks is None else hooks, may_ask=sys.stdin.isatty() and not (yes or as_json))
    show(set_up_data(target, done), set_up_text(target, done), as_json)


def config(
    name: Annotated[
        str | None, Argument(metavar="NAME", help="Such as commands.test, for its bare value; or a section.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show the config that applies here, and where each value came from."""
    from ....adapters.project.checkout import Checkout
    from ....core.config.values import values_named
    from ...setup.survey import applying
    from ...views.config import bare, values_text
    from ..current_checkout import checkout_here

    checkout = checkout_here()
    asked = (name or "").partition(".")[0]
    values, notes = applying(checkout or Checkout(Path.cwd(), os.environ), bool(checkout), asked in ("", "forge"))
    values = values_named(values, name) if name else values
    for note in notes if asked in ("", "forge", "base_branch") else ():
        print(plain(note), file=sys.stderr)
    if not name or values[0].name not in (name, f"commands.{name}"):
        listed = values if name else [each for each in values if each.is_telling]
        show([*map(asdict, values)], values_text(listed), as_json)
    elif values[0].hidden and not as_json:
        raise Refusal(f"{values[0].name} may hold a secret, and is not printed", f"look at {values[0].origin}")
    else:
        show(asdict(values[0]), bare(values[0].value), as_json)


def uninstall(for_user: ForUser = False, as_json: Json = False) -> None:
    """Remove what init added and you have not edited. Work, worktrees and the journal stay."""
    from ...setup.init import take_down, target_of
    from ...views.setup import changes_data, changes_text

    caller = local_caller(changing=Path.home() if for_user else Path.cwd())
    refuse_lanes(caller, "remove laneherd's files")
    if caller.kind != "owner":
        raise Refusal("a coordinator may not remove laneherd's files", "leave that to the owner")
    target = target_of("uninstall", for_user)
    changes = take_down(target)
    text = changes_text(target, changes) or "There is nothing that init added."
    show({"changes": changes_data(target, changes)}, text, as_json)
