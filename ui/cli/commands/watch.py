"""watch."""

import json
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated
from zlib import crc32

from typer import Option

from ....adapters.system.coordinators import Coordinators
from ....core.coordinator.guards import USUAL_HEARTBEAT
from ....core.errors import Refusal
from ...hooks.chat import enlist, has_handed_over
from ..client import Client, EngineDown
from ..output import Data, event_text, say
from .board import status_text
from .context import tell_own_context
from .options import As, Json

_LONGEST_POLL = 30


def watch(
    stream: Annotated[bool, Option("--stream", help="Go on after the first report.")] = False,
    everything: Annotated[bool, Option("--all", help="Wake for routine events too.")] = False,
    heartbeat: Annotated[
        float, Option(metavar="MINUTES", min=0, help="Report after this long without one; 0 for never.")
    ] = USUAL_HEARTBEAT,
    board: Annotated[str | None, Option(metavar="PATH", help="Only this board.")] = None,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Wait for what needs a decision, and print it with all that has happened since the last report."""
    client = Client(coordinator)
    client.get("/ready")
    enlist(coordinator)
    with Coordinators(client.home).watching(Path.cwd()), suppress(_HandedOver):
        _report(client, board, stream, everything, heartbeat, as_json)
        return
    print("This chat has handed over, so its watch ends.", file=sys.stderr)


class _HandedOver(Exception):
    """What this watch printed from now on, the next chat would never see."""


def _report(client: Client, board: str | None, stream: bool, everything: bool, heartbeat: float, as_json: bool) -> None:
    place = {"directory": str(Path.cwd()), "board": board}
    line = json.dumps if as_json else event_text
    while True:
        events, beat = _next_report(client, place, everything, heartbeat * 60 or float("inf"))
        for event in events:
            say(line(event))
        status = client.through_outages(partial(client.get, "/boards", directory=Path.cwd()))
        if beat:
            say(line(_heartbeat(status)))
        if not as_json:
            _end_with_status(client, status_text(status) or "nothing is under way here", whole=beat)
        # Only what was printed counts as read.
        client.through_outages(partial(client.post, "/reports/acknowledge", [event["seq"] for event in events]))
        if not stream:
            return


def _next_report(client: Client, place: Data, everything: bool, quiet: float) -> tuple[list[Data], bool]:
    """Its events, and whether it is a heartbeat."""
    deadline = time.monotonic() + quiet
    while True:
        left = max(0, deadline - time.monotonic())
        client.through_outages(partial(_tell_context, client))
        asked = place | {"everything": everything or not left, "seconds": min(left, _LONGEST_POLL)}
        events = client.through_outages(partial(client.post, "/reports", asked))
        if has_handed_over():
            raise _HandedOver
        if events or not left:
            return events, not left


def _end_with_status(client: Client, text: str, whole: bool) -> None:
    block = {"directory": str(Path.cwd()), "digest": crc32(text.encode(errors="replace")) >> 1}
    unchanged = client.through_outages(partial(client.post, "/reports/status", block | {"printed": False}))
    say("status: unchanged" if unchanged and not whole else f"status:\n{text}")
    if not unchanged:
        client.through_outages(partial(client.post, "/reports/status", block | {"printed": True}))


def _tell_context(client: Client) -> None:
    try:
        tell_own_context(client)
    except EngineDown:
        raise
    except Refusal:
        # A config with an error is reported through this very command.
        return


def _heartbeat(status: Data) -> Data:
    text = "; ".join(f"{b['name']} {b['state']}, {b['merged']} of {b['total']} merged" for b in status["boards"])
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    return {
        "seq": None,
        "time": now,
        "kind": "heartbeat",
        "board": None,
        "lane": None,
        "run": None,
        "data": None,
        "text": f"heartbeat {time.strftime('%H:%M:%S')} · " + (text or f"{len(status['runs'])} runs under way"),
    }
