"""demo."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Abort, Option

from ....core.errors import Refusal
from ....core.inbox.callers import refuse_lanes
from ..client import Client
from ..event_loop import run_async
from ..output import AS_JSON, Data, board_text, event_text, say, say_meanwhile, show
from .board import begin, follow, refuse_unfinished
from .inbox import ask_the_person, decide

AgentKind = Literal["command", "claude", "codex", "opencode", "gemini", "pi"]


def demo(
    yes: Annotated[
        bool, Option("--yes", help="Approve every merge without asking. The default without a terminal.")
    ] = False,
    directory: Annotated[
        Path | None, Option("--dir", metavar="DIR", help="A new or empty directory for the repository.")
    ] = None,
    agent: Annotated[AgentKind, Option(help="A scripted stand-in, or a real agent.")] = "command",
    no_start: Annotated[bool, Option("--no-start", help="Only create the repository, as the guides do.")] = False,
) -> None:
    """Create a small repository, and run a three-lane board on it from plan to merged work."""
    from ....engine.setup.demo_repository import BOARD, create_demo

    client = Client()
    refuse_lanes(client.caller, "run the demo")
    root = run_async(create_demo(directory, agent))
    say_meanwhile(f"The demo's repository is {root}.")
    if agent == "command":
        say_meanwhile("Its agent is scripted: it copies prepared files and calls no model. All else is real.")
    if no_start:
        show({"directory": str(root)}, "Next: go on with your guide, or start one of the plans in its docs/plans.")
        return
    say_meanwhile("")
    _, started = begin(client, root, {"board": BOARD})
    say_meanwhile("")

    def on_event(event: Data) -> None:
        say_meanwhile(event_text(event))
        if event["kind"].startswith("request."):
            for request in client.get("/requests", directory=root):
                if event["text"].startswith(f"request {request['id']}:"):
                    _settle(
                        client,
                        request,
                        yes or AS_JSON.get() or not (sys.stdin.isatty() and client.caller.kind == "owner"),
                    )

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
    show(board | {"directory": str(root)}, "\n".join(closing))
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
