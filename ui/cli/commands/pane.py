"""pane and its subcommands. None needs the engine."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Option, Typer

from ....adapters.system.home import Home
from ....adapters.terminals import terminal_named, usual_terminal
from ....adapters.terminals.plain_panes import PlainPanes
from ....core.errors import Refusal
from ....core.sandbox.variables import INSIDE
from ....core.text import one_line
from ..caller import caller_environment, local_caller
from ..options import duration
from ..output import AS_JSON, show

MAX_LINES = 10_000
MAX_WAIT = 24 * 3600

Id = Annotated[str, Argument(metavar="ID", help="The pane, as pane run printed it.")]
Where = Annotated[
    Literal["tmux", "herdr"] | None, Option("--terminal", help="By default herdr inside herdr, and else tmux.")
]

pane = Typer(help="Run commands in a plain pane of tmux or herdr, and read them.")


@pane.command()
def run(
    command: Annotated[str, Argument(metavar="COMMAND", help="One argument, as you would type it.")],
    id: Annotated[str | None, Option("--pane", metavar="ID", help="Use this pane, not a new one.")] = None,
    title: Annotated[
        str | None, Option("--title", metavar="TEXT", help="The pane's title; by default the command's first word.")
    ] = None,
    where: Where = None,
) -> None:
    """Type a command into a shell, press Enter, and print the pane's id."""
    if not command.strip():
        raise BadParameter("it is empty", param_hint="COMMAND")
    id = _panes(where).type(id, command, title, Path.cwd())
    show({"pane": id}, id)


@pane.command()
def read(
    id: Id,
    lines: Annotated[int, Option("--lines", metavar="N", min=1, max=MAX_LINES, help="How many, from the end.")] = 80,
    where: Where = None,
) -> None:
    """Print a pane's last lines."""
    id, text = _panes(where).read(id, lines)
    show({"pane": id, "text": text}, text)


@pane.command()
def wait(
    id: Id,
    text: Annotated[str, Argument(metavar="TEXT", help="The text to wait for.")],
    regex: Annotated[bool, Option("--regex", help="TEXT is a regular expression.")] = False,
    timeout: Annotated[
        str, Option("--timeout", metavar="DURATION", help="Give up after this long, such as 30s or 5m.")
    ] = "60s",
    where: Where = None,
) -> None:
    """Wait until a pane shows some text after the latest `pane run`, and print that line."""
    timeout = f"{timeout}s" if timeout[-1:].isdigit() else timeout
    wanted, seconds = _pattern(text, regex), duration(timeout, "--timeout")
    if seconds > MAX_WAIT:
        raise BadParameter("it can be at most 24h", param_hint="--timeout")
    id, line = _panes(where).wait_for(id, wanted, seconds)
    if line is not None or AS_JSON.get():
        show({"pane": id, "matched": line is not None, "line": line}, line or "")
    if line is None:
        look = f"laneherd pane read {id}" + (f" --terminal {where}" if where else "")
        raise Refusal(f'the pane did not show "{one_line(text, 80)}" within {timeout}', look)


@pane.command()
def keys(
    id: Id,
    names: Annotated[list[str], Argument(metavar="KEY", help="Such as enter, esc, up, ctrl+c, shift+tab or y.")],
    where: Where = None,
) -> None:
    """Press keys in a pane."""
    id = _panes(where).press(id, names)
    show({"pane": id, "keys": names}, f"Pressed {' '.join(names)}.")


@pane.command()
def close(id: Id, where: Where = None) -> None:
    """Close a pane, which ends what runs in it."""
    id, was_open = _panes(where).close(id)
    show({"pane": id, "was_open": was_open}, f"Closed {id}." if was_open else f"There is no pane {id}.")


def _pattern(text: str, regex: bool) -> re.Pattern[str]:
    if not text:
        raise BadParameter("it is empty", param_hint="TEXT")
    try:
        return re.compile(text if regex else re.escape(text), re.MULTILINE)
    except re.error as error:
        raise BadParameter(f"it is not a regular expression: {error}", param_hint="TEXT") from None


def _panes(where: str | None) -> PlainPanes:
    home, env = Home.current(), caller_environment()
    if INSIDE in env:
        raise Refusal("a pane would run outside the sandbox", "laneherd job start -- COMMAND")
    terminal = terminal_named(where or usual_terminal(os.environ), home, env)
    return PlainPanes(terminal, home, local_caller().kind == "lane", env.get("LANEHERD_RUN"))
