"""queue and wake."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option, Typer

from ....core.text import one_line
from ..caller import caller_environment
from ..client import Client
from ..output import show, table
from .options import Json

queue = Typer(help="Collect prompts for the night. `laneherd run queue` works them off.", no_args_is_help=True)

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
    as_json: Json = False,
) -> None:
    """Add a prompt, also while the queue runs."""
    from ..lifecycle import arrival, bring_up

    if not prompt.strip():
        raise BadParameter("the prompt is empty")
    if not re.fullmatch(r"[\w.-]{1,40}", slot):
        raise BadParameter("a slot's name has up to 40 letters, digits, dots, dashes and _", param_hint="--slot")
    bring_up(client := Client())
    fields = {"prompt": prompt.strip(), "slot": slot, "profile": profile, "barrier": barrier}
    entry = client.post("/queue/add", arrival(Path.cwd()) | fields)
    show(
        entry,
        f"Entry {entry['id']} is queued in the slot {slot}. Unless that is under way: laneherd run queue",
        as_json,
    )


@queue.command("list")
def show_queue(as_json: Json = False) -> None:
    """Show what is queued, and how the latest entries have ended."""
    _show(_change(), as_json)


@queue.command()
def move(
    id: Id, position: Annotated[int, Argument(metavar="POSITION", min=1, help="1 is next.")], as_json: Json = False
) -> None:
    """Move a pending entry."""
    _show(_change(id=id, position=position), as_json)


@queue.command()
def remove(id: Id, as_json: Json = False) -> None:
    """Remove a pending entry."""
    _show(_change(id=id), as_json)


def wake(
    prompt: Annotated[str | None, Argument(metavar="PROMPT", help="What the agent is told then.")] = None,
    delay: Annotated[str | None, Option("--in", metavar="DURATION", help="At least 5m.")] = None,
    cancel: Annotated[int | None, Option(metavar="ID", help="Cancel a wake-up that status shows.")] = None,
    as_json: Json = False,
) -> None:
    """From inside a run: ask for another turn later. Or cancel such a wake-up."""
    if cancel is not None:
        show(Client().post(f"/wake-ups/{cancel}/cancel"), f"Wake-up {cancel} is cancelled.", as_json)
    elif prompt and delay:
        alarm = Client().post(
            "/wake-ups", {"step": caller_environment().get("LANEHERD_STEP", ""), "delay": delay, "prompt": prompt}
        )
        show(alarm, f"Wake-up {alarm['id']} is set for {alarm['time']}. End your turn now.", as_json)
    else:
        raise BadParameter('give --in and a prompt, as in: laneherd wake --in 15m "look again"')


def _change(**fields: object) -> Any:
    return Client().post("/queue", {"directory": str(Path.cwd()), **fields})


def _show(entries: list[dict[str, Any]], as_json: bool) -> None:
    rows = [
        [
            e["id"],
            str(e["position"] or ""),
            e["slot"],
            e["state"] + " (barrier)" * e["barrier"],
            one_line(e["prompt"], 50),
            one_line(e["result"], 80),
        ]
        for e in entries
    ]
    header = ["id", "position", "slot", "state", "prompt", "result"]
    show(entries, table([header, *rows], "") if rows else 'The queue is empty.\nNext: laneherd queue add "…"', as_json)
