"""queue and wake."""

import re
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

from ....core.text import one_line
from ..caller import caller_environment
from ..client import Client
from ..output import (
    Data,
    show,
    table,
)

queue = Typer(help="Collect prompts for the night. `laneherd run queue` works them off.")

Id = Annotated[int, Argument(metavar="ID", help="From laneherd queue list.")]


@queue.command()
def add(
    prompt: Annotated[str, Argument(metavar="PROMPT")],
    slot: Annotated[
        str, Option(metavar="NAME", help="A slot has one session and one worktree, and works in order.")
    ] = "main",
    profile: Annotated[str | None, Option(metavar="NAME", help="The agent's profile.")] = None,
    barrier: Annotated[
        bool, Option("--barrier", help="Wait for all before it; nothing after it starts first.")
    ] = False,
) -> None:
    """Add a prompt, also while the queue runs."""

    if not prompt.strip():
        raise BadParameter("the prompt is empty")
    if not re.fullmatch(r"[\w.-]{1,40}", slot):
        raise BadParameter("a slot's name has up to 40 letters, digits, dots, dashes and _", param_hint="--slot")
    client = Client()
    client.bring_up()
    entry = client.post_with_env("/queue/add", prompt=prompt.strip(), slot=slot, profile=profile, barrier=barrier)
    show(entry, f"Entry {entry['id']} is queued in the slot {slot}. Unless that is under way: laneherd run queue")


@queue.command("list")
def show_queue() -> None:
    """Show what is queued, and how the latest entries have ended."""
    _change_and_show()


@queue.command()
def move(id: Id, position: Annotated[int, Argument(metavar="POSITION", min=1, help="1 is next.")]) -> None:
    """Move a pending entry."""
    _change_and_show(id=id, position=position)


@queue.command()
def remove(id: Id) -> None:
    """Remove a pending entry."""
    _change_and_show(id=id)


def wake(
    prompt: Annotated[str | None, Argument(metavar="PROMPT", help="What the agent is told then.")] = None,
    delay: Annotated[str | None, Option("--in", metavar="DURATION", help="At least 5m.")] = None,
    cancel: Annotated[int | None, Option(metavar="ID", help="Cancel a wake-up that status shows.")] = None,
) -> None:
    """From inside a run: ask for another turn later. Or cancel such a wake-up."""
    if cancel is not None:
        show(Client().post(f"/wake-ups/{cancel}/cancel"), f"Wake-up {cancel} is cancelled.")
    elif prompt and delay:
        alarm = Client().post(
            "/wake-ups", {"step": caller_environment().get("LANEHERD_STEP", ""), "delay": delay, "prompt": prompt}
        )
        show(alarm, f"Wake-up {alarm['id']} is set for {alarm['time']}. End your turn now.")
    else:
        raise BadParameter('give --in and a prompt, as in: laneherd wake --in 15m "look again"')


def _change_and_show(**change: object) -> None:
    entries: list[Data] = Client().post_here("/queue", **change)
    rows = [
        [
            e["id"],
            str(e["position"] or ""),
            e["slot"],
            f"{e['state']} (barrier)" if e["barrier"] else e["state"],
            one_line(e["prompt"], 50),
            one_line(e["result"], 80),
        ]
        for e in entries
    ]
    header = ["id", "position", "slot", "state", "prompt", "result"]
    show(entries, table([header, *rows], "") if rows else 'The queue is empty.\nNext: laneherd queue add "…"')
