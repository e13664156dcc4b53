"""notify test and digest."""

import time
from contextlib import suppress
from datetime import datetime
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

from ....core.errors import Refusal
from ..client import Client
from ..output import Data, show, table

notify = Typer(help="Check the channels under notify in the config.")


@notify.command()
def test(name: Annotated[str | None, Argument(metavar="NAME", help="Only this channel.")] = None) -> None:
    """Send a message to each channel, and resume paused channels that accept it."""

    client = Client()
    client.bring_up()
    tried = client.post_with_env("/channels/test", name=name)
    show(tried, _deliveries_text(tried))
    _refuse_undelivered(tried, "the test did not reach", "check its URL under notify in the config, and its secrets")


def digest(
    client: Client,
    since: Annotated[
        str | None,
        Option(
            metavar="DURATION|TIME", help="Such as 4h or 2025-01-31T07:00; by default since the last digest, or 4h."
        ),
    ] = None,
    send: Annotated[bool, Option("--send", help="Also send it to the channels.")] = False,
) -> None:
    """Sum up what has merged, is blocked, waits for you, runs and was deployed."""

    found = client.post_with_env("/digest", since=None if since is None else _start(since), send=send)
    show(found, "\n\n".join(filter(None, [found["text"], _deliveries_text(found["sent"])])))
    _refuse_undelivered(found["sent"], "the digest waits for", "laneherd notify test")


def _start(since: str) -> float:
    from ....core.documents.fields import seconds

    for read in (lambda: max(0, time.time() - seconds(since)), lambda: datetime.fromisoformat(since).timestamp()):
        with suppress(ValueError, OverflowError):
            if 0 <= (start := read()) <= time.time():
                return start
    raise BadParameter("write a duration like 4h, or a past time like 2025-01-31T07:00", param_hint="--since")


def _deliveries_text(deliveries: list[Data]) -> str:
    rows = [[d["name"], "sent" if d["delivered"] else f"not sent: {d['problem'] or 'it is slow'}"] for d in deliveries]
    return table(rows, "")


def _refuse_undelivered(deliveries: list[Data], cause: str, next: str) -> None:
    if names := [each["name"] for each in deliveries if not each["delivered"]]:
        raise Refusal(f"{cause} {', '.join(names)}", next)
