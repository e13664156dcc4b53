"""drop and redo."""

import sys
from typing import Annotated

from typer import Argument, BadParameter, Option, confirm

from ....core.errors import Refusal
from ....core.text import listed
from ..client import Client
from ..options import Relay
from ..output import AS_JSON, Data, say, show

Names = Annotated[list[str] | None, Argument(metavar="WORK...", help="Phases such as P3, tickets or lanes.")]
OnBoard = Annotated[str | None, Option("--board", metavar="BOARD", help="The board, if several have such work.")]


def drop(
    client: Client,
    names: Names = None,
    everything: Annotated[bool, Option("--all", help="Drop all the work of an integration branch.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Also drop what depends on it, without asking.")] = False,
    board: OnBoard = None,
    relay: Relay = None,
) -> None:
    """Take work out of an integration branch, or revert it, with what depends on it."""
    client.bring_up()
    wanted = {"names": names or [], "everything": everything, "board": board, "relay": relay}
    told = client.post_with_env("/work/sort", **wanted, agreed=None if yes else [])
    while not told["done"]:
        if AS_JSON.get() or not sys.stdin.isatty():
            raise Refusal(
                f"nothing is dropped, since more would go with it:\n{_dependants(told)}", "add --yes to agree"
            )
        say(f"That also drops:\n{_dependants(told)}")
        if not confirm("Drop all of that?"):
            raise Refusal("nothing is dropped", "laneherd status")
        told = client.post_with_env("/work/sort", **wanted, agreed=[each["id"] for each in told["work"]])
    show(told, _text(told, "Dropping" if any(each["is_reverted"] for each in told["work"]) else "Dropped"))


def redo(
    client: Client,
    names: Names = None,
    hint: Annotated[str, Option(metavar="TEXT", help="What should be different this time.")] = "",
    assumption: Annotated[
        str | None,
        Option(metavar="ID", help="Overturn this assumption or vetted answer; say what you want in --hint."),
    ] = None,
    board: OnBoard = None,
    relay: Relay = None,
) -> None:
    """Build work again, with what depends on it."""
    if bool(names) == bool(assumption):
        raise BadParameter("name either some work, or an --assumption", param_hint="WORK")
    client.bring_up()
    wanted = {"names": names or [], "assumption": assumption, "board": board, "relay": relay}
    told = client.post_with_env("/work/sort", **wanted, again=True, hint=hint)
    show(told, _text(told, "Building again"))


def _dependants(told: Data) -> str:
    return listed([f"{each['work']}: {each['why']}" for each in told["work"] if each["why"]], len(told["work"]))


def _text(told: Data, verb: str) -> str:
    lines = [f"{verb}: {', '.join(each['work'] for each in told['work'])}."]
    if reverted := [each["work"] for each in told["work"] if each["is_reverted"]]:
        why = f", since {told['obstacle']}" if told["obstacle"] else ""
        lines.append(f"A revert takes {', '.join(reverted)} off {told['base']}{why}.")
        lines.append("Until the revert has passed its checks and approvals, that work stays merged.")
    if reverts := " ".join(dict.fromkeys(each["revert"] for each in told["work"] if each["revert"])):
        lines.append(f"To keep it after all: laneherd drop {reverts}")
    if told["stay_done"]:
        lines.append(f"The status of {', '.join(told['stay_done'])} stays done; laneherd does not change it.")
    if told["renews_budget"]:
        lines.append(f"The board {told['board']} may spend its whole budget once more.")
    if told["asks_anew"]:
        lines.append(f"A new request to merge {told['base']} follows, if any work is left on it.")
    next = f"laneherd start {told['board']}, since the board is stopped" if told["is_stopped"] else "laneherd status"
    return "\n".join([*lines, f"Next: {next}"])
