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
    prompt: Annotated[str, Argument(metavar="PROMPT", help="What the agent is told.")],
    slot: Annotated[
        str | None,
        Option(metavar="NAME", help="A slot's entries run in order. By default main, or with --land, land."),
    ] = None,
    profile: Annotated[str | None, Option(metavar="NAME", help="The agent's profile.")] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="Goes before the profile's.")] = None,
    effort: Annotated[str | None, Option(metavar="LEVEL", help="Goes before the profile's.")] = None,
    fresh: Annotated[bool, Option("--fresh", help="Begin a new session in the slot.")] = False,
    land: Annotated[bool, Option("--land", help="Check, approve and merge it like any work.")] = False,
    stop_on_failure: Annotated[bool, Option("--stop-on-failure", help="Pause the queue if it fails.")] = False,
    barrier: Annotated[
        bool, Option("--barrier", help="Wait for all before it; nothing after it starts first.")
    ] = False,
) -> None:
    """Add a prompt, also while the queue runs."""

    if not prompt.strip():
        raise BadParameter("the prompt is empty")
    if slot is not None and not re.fullmatch(r"[\w.-]{1,40}", slot):
        raise BadParameter("a slot's name has up to 40 letters, digits, dots, dashes and _", param_hint="--slot")
    client = Client()
    client.bring_up()
    agent = {"profile": profile, "model": model, "effort": effort, "fresh": fresh}
    entry = client.post_with_env(
        "/queue/add", prompt=prompt, slot=slot, barrier=barrier, land=land, stop_on_failure=stop_on_failure, **agent
    )
    told = f"Entry {entry['id']} is queued in the slot {entry['slot']}."
    show(entry, f"{told} Unless the queue is running: laneherd run queue")


@queue.command("list")
def show_queue() -> None:
    """Show what is queued, and how the latest entries have ended."""
    _show(Client().get_here("/queue"))


@queue.command()
def move(id: Id, position: Annotated[int, Argument(metavar="POSITION", min=1, help="1 is next.")]) -> None:
    """Move a pending entry."""
    _show(Client().post_here("/queue/order", id=id, verb="move", position=position))


@queue.command()
def remove(id: Id) -> None:
    """Remove an entry that is pending, skipped or has failed."""
    _show(Client().post_here("/queue/order", id=id, verb="remove"))


@queue.command()
def skip(id: Id) -> None:
    """Pass over a pending entry, and keep it for `queue retry`."""
    _show(Client().post_here("/queue/order", id=id, verb="skip"))


@queue.command()
def retry(id: Id) -> None:
    """Put an entry that was skipped or has failed back in the queue."""
    _show(Client().post_here("/queue/order", id=id, verb="retry"))


@queue.command()
def pause() -> None:
    """Start no more entries. Those that are under way finish."""
    entries = Client().post_with_env("/queue/pause", paused=True)
    show(entries, "The queue is paused. Entries that are under way finish.\nNext: laneherd queue resume")


@queue.command()
def resume() -> None:
    """Go on after a pause, or after a failure that has stopped the queue."""
    entries = Client().post_with_env("/queue/pause", paused=False)
    show(entries, "The queue is no longer paused. Unless it is running: laneherd run queue")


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


def _show(entries: list[Data]) -> None:
    rows = [
        [
            e["id"],
            str(e["position"] or ""),
            e["slot"],
            _state(e),
            one_line(e["prompt"], 50),
            one_line(e["result"], 80),
        ]
        for e in entries
    ]
    header = ["id", "position", "slot", "state", "prompt", "result"]
    show(entries, table([header, *rows], "") if rows else 'The queue is empty.\nNext: laneherd queue add "…"')


def _state(entry: Data) -> str:
    """With the settings of an entry that has yet to start."""
    settings = [entry[name] for name in ("profile", "model", "effort") if entry[name]]
    settings += [name.replace("_", " ") for name in ("fresh", "land", "barrier", "stop_on_failure") if entry[name]]
    is_waiting = entry["state"] in ("pending", "skipped")
    return f"{entry['state']} ({', '.join(settings)})" if settings and is_waiting else entry["state"]
