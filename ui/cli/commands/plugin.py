"""plugin install and plugin remove. Neither needs the engine."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Typer

from ....core.errors import Refusal
from ....core.inbox.callers import refuse_lanes
from ..caller import local_caller
from ..output import show

if TYPE_CHECKING:
    from ....adapters.project.kit.plugins import Plugin
    from ....adapters.project.kit.scope import FileAction

Program = Annotated[Literal["claude", "herdr"], Argument(metavar="PROGRAM", help="claude or herdr.")]

plugin = Typer(help="Add the skills and hooks to Claude Code, or the plans pane to herdr.")


@plugin.command()
def install(program: Program) -> None:
    """Install laneherd's plugin for Claude Code or herdr, for all your projects."""
    refuse_lanes(local_caller(changing=Path.home()), "install a plugin")
    change, *kept = (chosen := _named(program)).install()
    text = f"Installed the plugin for {program}, in {change.path}.\n{chosen.usage}"
    _show({"program": program, "path": str(change.path), "action": change.action}, text, kept)


@plugin.command()
def remove(program: Program) -> None:
    """Take laneherd's plugin out of Claude Code or herdr, and delete the files that you have not edited."""
    refuse_lanes(caller := local_caller(changing=Path.home()), "remove a plugin")
    if caller.kind != "owner":
        raise Refusal("a coordinator may not remove a plugin", "leave that to the owner")
    changes = _named(program).remove()
    text = f"Removed the plugin for {program}." if changes else f"The plugin for {program} is not installed."
    _show({"program": program, "was_installed": bool(changes)}, text, changes[1:])


def _show(data: dict[str, object], text: str, kept: "list[FileAction]") -> None:
    lines = [text, *(f"Kept {each.path}: {each.note}" for each in kept)]
    show(data | {"kept": [str(each.path) for each in kept]}, "\n".join(lines))


def _named(program: str) -> "Plugin":
    from ....adapters.project.kit.plugins import PLUGINS

    return PLUGINS[program](os.environ)
