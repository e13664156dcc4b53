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
        str | None, Argument(metavar="BOARD", help="A board's file or name; by default the one that waits for you.")
    ] = None,
    full: Annotated[bool, Option("--full", help="Do not shorten lists or the agents' messages.")] = False,
) -> None:
    """Sum up what a board or a night has done, and what to look at first."""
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
