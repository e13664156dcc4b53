"""start, stop and status."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...core.errors import Refusal
from ..client import Client
from ..output import Data, announcement_text, board_text, event_text, say, show
from .options import As, Everywhere, Json

Board = Annotated[str | None, Argument(metavar="[BOARD]", help="A board or a plan, or a started board's name.")]


def start(
    board: Board = None,
    wait: Annotated[bool, Option("--wait", help="Show progress until the board ends.")] = False,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Start a board or a plan, or go on with one. What failed is tried again."""
    tell: Callable[[str], None] = partial(print, file=sys.stderr) if as_json else say
    client = Client(coordinator)
    announcement, started = begin(client, Path.cwd(), board, tell)
    if not wait:
        show(announcement, "Started. Next: laneherd status, laneherd watch or laneherd inbox", as_json)
        return
    ended = follow(client, started, lambda event: tell(event_text(event)))
    show(announcement | ended, board_text(ended), as_json)
    refuse_unfinished(ended)


def stop(board: Board = None, coordinator: As = None, as_json: Json = False) -> None:
    """Start nothing more: no work, no step and no merge. Everything is kept, and `start` goes on."""
    stopped = Client(coordinator).post("/boards/stop", {"directory": str(Path.cwd()), "board": board})
    told = f"Stopped {', '.join(stopped)}. A step that is under way finishes; laneherd start goes on from there."
    show({"stopped": stopped}, told if stopped else "No board is running here.", as_json)


def status(everywhere: Everywhere = False, coordinator: As = None, as_json: Json = False) -> None:
    """Show every lane, and why it waits."""
    data = Client(coordinator).get("/boards", directory=None if everywhere else Path.cwd())
    show(data, status_text(data) or "No board has been started here.\nNext: laneherd start PLAN.md", as_json)


def status_text(status: Data) -> str:
    several = len({board["project"] for board in status["boards"]}) > 1
    return "\n\n".join(board_text(board, several) for board in status["boards"])


def begin(client: Client, directory: Path, board: str | None, tell: Callable[[str], None]) -> tuple[Data, Data]:
    from ..lifecycle import arrival, bring_up

    bring_up(client)
    announcement = client.post("/boards/announce", arrival(directory) | {"board": board})
    tell(announcement_text(announcement))
    return announcement, client.post("/boards/start", arrival(directory) | {"board": board})


def follow(client: Client, started: Data, on_event: Callable[[Data], None]) -> Data:
    """Returns the board once it is no longer running."""
    seq = started["seq"]
    while True:
        progress = client.through_outages(partial(client.get, f"/boards/{started['id']}/progress", after=seq))
        for event in progress["events"]:
            on_event(event)
            seq = event["seq"]
        if progress["board"]["state"] != "running":
            return progress["board"]


def refuse_unfinished(board: Data) -> None:
    if board["state"] != "done":
        how = "was stopped" if board["state"] == "stopped" else "cannot go on"
        raise Refusal(
            f"{board['name']} {how}, with {board['merged']} of {board['total']} merged",
            f"laneherd start {board['path']}",
        )
