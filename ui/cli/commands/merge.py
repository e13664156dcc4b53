"""merge and hold."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from ....core.errors import Refusal
from ....core.text import counted
from ..client import Client
from ..output import Data, show
from .options import As, Json, Relay


def merge(
    name: Annotated[str, Argument(metavar="PR", help="A pull request's number or link, a lane, or a branch.")],
    dry_run: Annotated[bool, Option("--dry-run", help="Only print the gate's checklist.")] = False,
    fixes: Annotated[list[str] | None, Option(metavar="HOLD", help="Let it pass this hold, as its fix.")] = None,
    relay: Relay = None,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Show what stands between a pull request and its merge, and queue it."""
    from ..lifecycle import arrival, bring_up

    client = Client(coordinator)
    if not dry_run:
        bring_up(client)
    wish = {"name": name, "dry_run": dry_run, "fixes": fixes or [], "relay": relay}
    found = client.post("/merges", arrival(Path.cwd()) | wish)
    number = f"#{found['number']} " if found["number"] else ""
    lines = [f"{number}{found['title']}: {found['branch']} at {found['head'][:8]}, into {found['base']}"]
    for item in found["checklist"]:
        mark = {True: "ok", False: "FAIL", None: "later"}[item["passed"]]
        lines.append(f"  {mark:5} {item['name']}" + (f": {item['reason']}" if item["reason"] else ""))
    if not dry_run:
        when = "It is in line to be merged" if found["ready"] else "It is merged once all of that passes"
        lines.append(f"{when}. Next: {found['next']}")
    show(found, "\n".join(lines), as_json)
    if dry_run and not found["ready"]:
        failing = sum(item["passed"] is False for item in found["checklist"])
        raise Refusal(f"it cannot merge yet: the gate has {counted(failing, 'failure')}", found["next"])


def hold(
    id: Annotated[str | None, Argument(metavar="ID", help="With --clear, which of several.")] = None,
    reason: Annotated[str | None, Option(metavar="TEXT", help="Why nothing may merge.")] = None,
    clear: Annotated[bool, Option("--clear", help="Let merges go on.")] = False,
    relay: Relay = None,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Stop all merges of this project while the lanes work on. Without options, list the holds."""
    if id and not clear:
        raise BadParameter("it goes with --clear; a reason is given as --reason TEXT", param_hint="ID")
    holding = {"directory": str(Path.cwd()), "reason": reason, "clear": clear, "id": id, "relay": relay}
    standing = Client(coordinator).post("/holds", holding)
    show(standing, holds_text(standing) or "Nothing holds the merges.", as_json)


def holds_text(holds: list[Data]) -> str:
    def line(hold: Data) -> str:
        fixes = f" ({', '.join(hold['fixes'])} may pass)" if hold["fixes"] else ""
        return f"{hold['project']}: merges are on hold {hold['id']}, by {hold['by']}: {hold['reason']}{fixes}"

    return "\n".join(map(line, holds))
