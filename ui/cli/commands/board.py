"""start, stop and status."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ....core.errors import Refusal
from ....core.text import one_line
from ..client import Client
from ..output import (
    Data,
    announcement_text,
    board_text,
    event_text,
    forge_text,
    hosts_text,
    runs_text,
    say,
    show,
    sources_text,
    table,
)
from .merge import holds_text
from .options import As, Budget, Everywhere, Json, Root, Until, limits

Board = Annotated[
    str | None, Argument(metavar="BOARD", help="A board or a plan, or the name of a started or a tracker board.")
]


def start(
    board: Board = None,
    wait: Annotated[bool, Option("--wait", help="Show progress until the board ends.")] = False,
    into: Annotated[
        str | None, Option(metavar="BRANCH", help="Merge into this branch unasked, and leave one pull request.")
    ] = None,
    goal: Annotated[str | None, Option(metavar="NAME", help="Run this approved goal of task files.")] = None,
    root: Root = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what it would take, and start nothing.")] = False,
    budget: Budget = None,
    until: Until = None,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Start a board, a plan or a goal, or go on with one. What failed is tried again."""
    tell: Callable[[str], None] = partial(print, file=sys.stderr) if as_json else say
    client = Client(coordinator)
    wanted = {"board": board, "into": into, "goal": goal, "root": root and str(root), **limits(budget, until)}
    if dry_run:
        announcement = _announce(client, Path.cwd(), wanted)
        show(announcement, f"{announcement_text(announcement)}\nNothing was started.", as_json)
        return
    announcement, started = begin(client, Path.cwd(), wanted, tell)
    if not wait:
        told = "Started. Next: laneherd status, laneherd watch or laneherd inbox"
        rows = announcement["rows"]
        if all(row["done"] or row["skipped"] for row in rows):
            told = "Everything is merged already." if rows and all(row["done"] for row in rows) else "Nothing is ready."
        show(announcement, told, as_json)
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
    nothing = "No board has been started here, and no run is under way.\nNext: laneherd start PLAN.md"
    show(data, status_text(data) or nothing, as_json)


def status_text(status: Data) -> str:
    several = len({board["project"] for board in status["boards"]}) > 1
    wake_ups = table([[w["id"], w["run"], w["slot"], w["time"], one_line(w["prompt"], 60)] for w in status["wakeups"]])
    parts = [board_text(board, several) for board in status["boards"]]
    parts += [
        f"{title}:\n{text}" for title, text in {"Runs": runs_text(status["runs"]), "Wake-ups": wake_ups}.items() if text
    ]
    parts += [holds_text(status["holds"]), *map(forge_text, status["forges"]), sources_text(status["sources"])]
    return "\n\n".join(filter(None, [*parts, hosts_text(status.get("hosts", ()))]))


def begin(client: Client, directory: Path, wanted: Data, tell: Callable[[str], None]) -> tuple[Data, Data]:
    from ..lifecycle import arrival

    tell(announcement_text(announcement := _announce(client, directory, wanted)))
    return announcement, client.post("/boards/start", arrival(directory) | wanted)


def _announce(client: Client, directory: Path, wanted: Data) -> Data:
    from ..lifecycle import arrival, bring_up

    bring_up(client)
    return client.post("/boards/announce", arrival(directory) | wanted)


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
