"""recap."""

import shutil
import sys
import textwrap
from typing import Annotated

from typer import Argument, Option

from ..client import Client
from ..output import show


def recap(
    client: Client,
    board: Annotated[
        str | None, Argument(metavar="BOARD", help="By its file or its name. By default, the one that waits for you.")
    ] = None,
    full: Annotated[bool, Option("--full", help="Every list and all the agents' words, whole.")] = False,
) -> None:
    """Tell what has happened on a board, with what most needs a look first."""
    answer = client.get_here("/recap", board=board or "", full=full)
    show(answer["recap"], _wrapped(answer["text"]) if sys.stdout.isatty() else answer["text"])


def _wrapped(text: str) -> str:
    """So that a long line goes on under its start, and an agent's words stay behind their `>`."""
    width = min(max(shutil.get_terminal_size().columns, 40), 120)

    def wrap(line: str) -> str:
        margin = line[: len(line) - len(line.lstrip())]
        margin += "> " if line.lstrip().startswith(">") else "    "
        return textwrap.fill(line, width, subsequent_indent=margin, break_on_hyphens=False)

    return "\n".join(map(wrap, text.split("\n")))
