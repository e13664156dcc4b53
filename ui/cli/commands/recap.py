"""recap."""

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
    show(answer["recap"], answer["text"])
