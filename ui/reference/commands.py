"""The commands, as `--help` and `--help-all` list them."""

from typing import Any

from typer.main import get_group

from ..cli.app import app
from ..cli.help import MAIN, by_task, summary
from .markdown import names, table


def main_table() -> str:
    commands = get_group(app).commands
    return table(["Command", "Does"], [[f"`{name}`", summary(commands[name])] for name in MAIN])


def tasks_table() -> str:
    def spelled(name: str, command: Any) -> str:
        inner = getattr(command, "commands", ())
        return f"{name} {'/'.join(inner)}" if inner else name

    tasks = by_task(get_group(app).commands)
    rows = [[task, names(spelled(*each) for each in commands.items())] for task, commands in tasks.items()]
    return table(["Task", "Commands"], rows)
