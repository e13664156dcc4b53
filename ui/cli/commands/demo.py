"""demo."""

import sys
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Abort, Option

from ....core.errors import Refusal
from ....core.inbox.callers import refuse_lanes
from ..caller import local_caller
from ..client import Client
from ..output import Data, board_text, event_text, say, show
from .board import begin, follow, refuse_unfinished
from .inbox import ask_the_person, decide
from .options import Json


class AgentKind(StrEnum):
    command = "command"
    claude = "claude"
    codex = "codex"
    opencode = "opencode"


def demo(
    yes: Annotated[bool, Option("--yes", help="Grant the approvals, as happens without a terminal.")] = False,
    directory: Annotated[
        Path | None, Option("--dir", metavar="DIR", help="A new or empty directory for the repository.")
    ] = None,
    agent: Annotated[AgentKind, Option(help="A scripted stand-in, or a real agent.")] = AgentKind.command,
    as_json: Json = False,
) -> None:
    """Create a small repository, and run a three-lane board on it from plan to merged work."""
    from ...setup.demo_repository import BOARD, create

    refuse_lanes(local_caller(), "run the demo")
    tell = partial(print, file=sys.stderr) if as_json else say
    root = create(directory, agent.value)
    tell(f"The demo's repository is {root}.")
    if agent is AgentKind.command:
        tell("Its agent is scripted: it copies prepared files and calls no model. All else is real.\n")
    client = Client()
    _, started = begin(client, root, {"board": BOARD}, tell)
    tell("")

    def on_event(event: Data) -> None:
        tell(event_text(event))
        if event["kind"].startswith("request."):
            for request in client.get("/requests", directory=root):
                if event["text"].startswith(f"request {request['id']}:"):
                    _settle(client, request, yes or as_json or not (sys.stdin.isatty() and client.is_owner))

    try:
        board = follow(client, started, on_event)
    except (Abort, KeyboardInterrupt):
        raise Refusal(f"\nthe demo's board goes on in {root}", "laneherd inbox --all, or laneherd down") from None
    links = [f"  {row['work']}: {row['url']}" for lane in board["lanes"] for row in lane["rows"] if row["url"]]
    closing = [
        f"\n{board_text(board)}\n",
        f"The merged work: git -C {root} log --stat",
        "The runs in Prefect's UI (laneherd ui opens it, and prints the password):",
        *links,
        "The engine keeps running until: laneherd down",
    ]
    show(board | {"directory": str(root)}, "\n".join(closing), as_json)
    refuse_unfinished(board)


def _settle(client: Client, request: Data, unattended: bool) -> None:
    kind = request["kind"]
    if unattended:
        # A real agent gets no permission that nobody has read.
        verb, text = {
            "approval": ("approve", ""),
            "permission": ("reject", "Nobody is here to allow that. Find another way."),
            "question": ("answer", "Nobody is here to ask. Decide for yourself."),
            "failure": ("answer", "abandon"),
        }[kind]
    else:
        verb, text = ask_the_person(request)
    try:
        decide(client, request["id"], verb, text, route="demo" if unattended else "command")
    except Refusal as refusal:
        say(f"{refusal.cause}\nNext: {refusal.next}")
