"""Picks the adapter for a terminal, and holds what the adapters share."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from ...core.errors import Refusal
from ...core.text import one_line, plain
from ..process.polling import poll_until
from ..system.home import Home
from .protocol import Terminal

NO_TOKEN = "withheld"
"""In the place of a lane's token. The engine refuses it, while a caller with none at all would be the owner."""

_SHELL_START = 5


class NoPane(Refusal):
    def __init__(self, pane: str) -> None:
        super().__init__(f'there is no pane "{one_line(pane, 60)}"', "open a new one: laneherd pane run COMMAND")


def terminal_named(name: str, home: Home, env: Mapping[str, str]) -> Terminal:
    adapter: type[Terminal] = getattr(import_module(f".{name}", __name__), name.capitalize())
    return adapter(home, env)


def usual_terminal(env: Mapping[str, str]) -> str:
    return "herdr" if env.get("HERDR_ENV") == "1" else "tmux"


def caller_marks(home: Home, env: Mapping[str, str]) -> dict[str, str]:
    """For a new pane, so that `laneherd` there finds the same home and may do no more than who opened it."""
    marks = {"LANEHERD_HOME": str(home.path), "LANEHERD_COORDINATOR": env.get("LANEHERD_COORDINATOR")}
    marks["LANEHERD_TOKEN"] = NO_TOKEN if "LANEHERD_TOKEN" in env else None
    return {name: value for name, value in marks.items() if value}


def no_directory(directory: Path) -> Refusal:
    """Left to itself, a terminal would open the pane somewhere else."""
    return Refusal(f"there is no directory {directory} to open a pane in", "create it, or work in another")


def last_lines(screen: str, count: int) -> str:
    return "\n".join(line.rstrip() for line in plain(screen).rstrip().splitlines()[-count:])


def wait_for_shell(terminal: Terminal, pane: str) -> None:
    """Until it shows something. A shell that is still starting may drop or cut what is typed."""
    poll_until(lambda: terminal.read(pane), _SHELL_START, every=0.05)
