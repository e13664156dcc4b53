"""notify test and digest."""

import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

from ....core.errors import Refusal
from ..client import Client
from ..output import Data, show, table
from .options import As, Json

notify = Typer(no_args_is_help=True, help="Check the channels under notify in the config.")


@notify.command()
def test(
    name: Annotated[str | None, Argument(metavar="NAME", help="Only this channel.")] = None, as_json: Json = False
) -> None:
    """Send a message to each channel, and resume those that were paused and take it."""
    from ..lifecycle import arrival, bring_up

    bring_up(client := Client())
    tried = client.post("/channels/test", arrival(Path.cwd()) | {"name": name})
    show(tried, _deliveries_text(tried), as_json)
    _refuse_undelivered(tried, "the test did not reach", "check its URL under notify in the config, and its secrets")


def digest(
    since: Annotated[
        str | None,
        Option(metavar="DURATION|TIME", help="Such as 4h or 2025-01-31T07:00; else the last one sent, or 4h."),
    ] = None,
    send: Annotated[bool, Option("--send", help="Also send it to the channels.")] = False,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Sum up what has merged, is blocked, waits for you, runs and was deployed."""
    from ..lifecycle import arrival

    asked = arrival(Path.cwd()) | {"since": _start(since) if since is not None else None, "send": send}
    found = Client(coordinator).post("/digest", asked)
    show(found, "\n\n".join(filter(None, [found["text"], _deliveries_text(found["sent"])])), as_json)
    _refuse_undelivered(found["sent"], "the digest waits for", "laneherd notify test")


def _start(since: str) -> float:
    from ....core.documents.fields import seconds

    for read in (lambda: max(0, time.time() - seconds(since)), lambda: datetime.fromisoformat(since).timestamp()):
        with suppress(ValueError, OverflowError):
            if 0 <= (start := read()) <= time.time():
                return start
    raise BadParameter("write a duration like 4h, or a past time like 2025-01-31T07:00", param_hint="--since")


def _deliveries_text(deliveries: list[Data]) -> str:
    return table(
        [
            [each["name"], "sent" if each["delivered"] else f"not sent: {each['problem'] or 'it is slow'}"]
            for each in deliveries
        ],
        "",
    )


def _refuse_undelivered(deliveries: list[Data], cause: str, next: str) -> None:
    if names := [each["name"] for each in deliveries if not each["delivered"]]:
        raise Refusal(f"{cause} {', '.join(names)}", next)
