"""Drives a plain pane, for a server or a log. It needs no engine."""

import json
import os
import re
import time
from enum import StrEnum
from hashlib import sha256
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

from ....adapters.process.disk import write_atomically
from ....adapters.system.home import Home
from ....adapters.terminals import pane_id, terminal_named, usual_terminal, wait_for_shell
from ....adapters.terminals.protocol import Terminal
from ....core.errors import Refusal
from ....core.text import one_line, plain
from ..caller import caller_environment, local_caller
from ..output import show
from .options import Json

MAX_LINES = 10_000
MAX_WAIT = 24 * 3600
_SEARCHED_LINES = 1000
_MESSAGE = 'laneherd agent message NAME "…"'


class PaneProgram(StrEnum):
    tmux = "tmux"
    herdr = "herdr"


Id = Annotated[str, Argument(metavar="ID")]
Where = Annotated[PaneProgram | None, Option("--terminal", help="By default herdr inside herdr, and else tmux.")]

pane = Typer(help="Run commands in a plain pane of tmux or herdr, and read them.", no_args_is_help=True)


@pane.command()
def run(
    command: Annotated[str, Argument(metavar="COMMAND", help="One argument, as you would type it.")],
    id: Annotated[str | None, Option("--pane", metavar="ID", help="Use this pane, not a new one.")] = None,
    title: Annotated[str | None, Option("--title", metavar="TEXT", help="By default the command's first word.")] = None,
    where: Where = None,
    as_json: Json = False,
) -> None:
    """Type a command into a shell, press Enter, and print the pane's id."""
    if not command.strip():
        raise BadParameter("it is empty", param_hint="COMMAND")
    terminal = _terminal(where)
    if id is None:
        id = terminal.open(title or command.split()[0], Path.cwd())
        write_atomically(_typed_file(id).with_suffix(".opener"), caller_environment().get("LANEHERD_RUN", ""))
        wait_for_shell(terminal, id)
    else:
        id = _plain_pane(terminal, id, _MESSAGE)
        if title:
            terminal.set_title(id, title)
    write_atomically(_typed_file(id), json.dumps([terminal.read(id, 1), plain(command).strip()]))
    terminal.run(id, command)
    show({"pane": id}, id, as_json)


@pane.command()
def read(
    id: Id,
    lines: Annotated[int, Option("--lines", metavar="N", min=1, max=MAX_LINES, help="How many, from the end.")] = 80,
    where: Where = None,
    as_json: Json = False,
) -> None:
    """Print a pane's last lines."""
    terminal = _terminal(where)
    id = pane_id(terminal, id)
    text = terminal.read(id, lines)
    show({"pane": id, "text": text}, text, as_json)


@pane.command()
def wait(
    id: Id,
    text: Annotated[str, Argument(metavar="TEXT")],
    regex: Annotated[bool, Option("--regex", help="TEXT is a regular expression.")] = False,
    timeout: Annotated[str, Option("--timeout", metavar="DURATION", help="Such as 30s or 5m.")] = "60s",
    where: Where = None,
    as_json: Json = False,
) -> None:
    """Wait until a pane shows some text after the latest `pane run`, and print that line."""
    wanted, give_up = _pattern(text, regex), time.monotonic() + _seconds(timeout)
    terminal = _terminal(where)
    id = pane_id(terminal, id)
    prompt, command = json.loads(file.read_bytes()) if (file := _typed_file(id)).exists() else ("", "")
    while (line := found_line(terminal.read(id, _SEARCHED_LINES), wanted, prompt, command)) is None:
        if time.monotonic() > give_up:
            if as_json:
                show({"pane": id, "matched": False, "line": None}, "", as_json)
            look = f"laneherd pane read {id}" + (f" --terminal {where}" if where else "")
            raise Refusal(
                f'the pane did not show "{one_line(text, 80)}" within {timeout}{"s" * timeout[-1].isdigit()}', look
            )
        time.sleep(0.2)
    show({"pane": id, "matched": True, "line": line}, line, as_json)


@pane.command()
def keys(
    id: Id,
    names: Annotated[list[str], Argument(metavar="KEY", help="Such as enter, esc, up, ctrl+c, shift+tab or y.")],
    where: Where = None,
    as_json: Json = False,
) -> None:
    """Press keys in a pane."""
    terminal = _terminal(where)
    id = _plain_pane(terminal, id, _MESSAGE)
    terminal.press(id, names)
    show({"pane": id, "keys": names}, f"Pressed {' '.join(names)}.", as_json)


@pane.command()
def close(id: Id, where: Where = None, as_json: Json = False) -> None:
    """Close a pane, which ends what runs in it."""
    terminal = _terminal(where)
    id = _plain_pane(terminal, id, "laneherd agent stop NAME")
    was_open = terminal.exists(id)
    terminal.close(id)
    _typed_file(id).unlink(missing_ok=True)
    _typed_file(id).with_suffix(".opener").unlink(missing_ok=True)
    show({"pane": id, "was_open": was_open}, f"Closed {id}." if was_open else f"There is no pane {id}.", as_json)


def found_line(screen: str, wanted: re.Pattern[str], prompt: str, command: str) -> str | None:
    """The first line that matches after `command` was typed at `prompt`. The echo of the command is no match."""
    typed = [line for line in command.splitlines() if line.strip()]
    if typed and (starts := list(_however_wrapped(prompt + typed[0]).finditer(screen))):
        screen = screen[starts[-1].end() :].partition("\n")[2]
    # A shell echoes again what was typed while it was busy.
    echoes = [echo.span() for line in set(typed) for echo in _however_wrapped(line).finditer(screen)]
    for match in wanted.finditer(screen):
        if screen and not any(start <= match.start() and match.end() <= end for start, end in echoes):
            return screen[screen.rfind("\n", 0, match.start()) + 1 :].partition("\n")[0]
    return None


def _however_wrapped(text: str) -> re.Pattern[str]:
    return re.compile(r"\s*".join(map(re.escape, "".join(text.split()))))


def _pattern(text: str, regex: bool) -> re.Pattern[str]:
    if not text:
        raise BadParameter("it is empty", param_hint="TEXT")
    try:
        return re.compile(text if regex else re.escape(text), re.MULTILINE)
    except re.error as error:
        raise BadParameter(f"it is not a regular expression: {error}", param_hint="TEXT") from None


def _seconds(duration: str) -> float:
    from ....core.documents.fields import seconds

    try:
        span = seconds(duration + "s" * duration[-1:].isdigit())
    except ValueError:
        raise BadParameter("write it like 30s, 5m or 2h", param_hint="--timeout") from None
    if span > MAX_WAIT:
        raise BadParameter("it can be at most 24h", param_hint="--timeout")
    return span


def _terminal(where: PaneProgram | None) -> Terminal:
    return terminal_named(where or usual_terminal(os.environ), Home.current(), caller_environment())


def _plain_pane(terminal: Terminal, written: str, instead: str) -> str:
    """What is typed at an agent could answer a dialog that happens to be open."""
    id = pane_id(terminal, written)
    seats = [file.read_text().strip() for file in Home.current().path.glob("agents/*/seat/pane")]
    if id in seats or any(agent.pane == id for agent in terminal.agents()):
        raise Refusal(f"the pane {one_line(written, 60)} is an agent's", instead)
    opener = _typed_file(id).with_suffix(".opener")
    is_own = opener.exists() and opener.read_text() == caller_environment().get("LANEHERD_RUN")
    if local_caller().kind == "lane" and not is_own and terminal.exists(id):
        raise Refusal("a lane may use only the panes that it has opened", 'laneherd pane run "…"')
    return id


def _typed_file(id: str) -> Path:
    return Home.current().directory("panes") / sha256(os.fsencode(id)).hexdigest()[:32]
