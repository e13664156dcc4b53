"""merge, hold and ci why."""

import textwrap
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

from ....core.errors import Refusal
from ....core.text import counted, listed, quoted
from ..client import Client
from ..options import Relay
from ..output import Data, holds_text, show

ci = Typer(help="Look into failed checks.")

_RERUNS = {
    "asked": "Its one rerun for this head has been asked for.",
    "started": "It has had its one rerun for this head.",
    "refused": "The forge could not rerun it.",
}


def merge(
    client: Client,
    name: Annotated[str, Argument(metavar="PR", help="A pull request's number or link, a lane, or a branch.")],
    dry_run: Annotated[bool, Option("--dry-run", help="Only print what must be true before it merges.")] = False,
    fixes: Annotated[
        list[str] | None, Option(metavar="HOLD", help="Let it merge despite this hold, because it fixes the cause.")
    ] = None,
    relay: Relay = None,
) -> None:
    """Show what stands between a pull request and its merge, and queue it."""

    if not dry_run:
        client.bring_up()
    found = client.post_with_env("/merges", name=name, dry_run=dry_run, fixes=fixes or [], relay=relay)
    number = f"#{found['number']} " if found["number"] else ""
    lines = [f"{number}{found['title']}: {found['branch']} at {found['head'][:8]}, into {found['base']}"]
    for item in found["checklist"]:
        mark = {True: "ok", False: "FAIL", None: "later"}[item["passed"]]
        lines.append(f"  {mark:5} {item['name']}" + (f": {item['reason']}" if item["reason"] else ""))
    if not dry_run:
        when = "It is in line to be merged" if found["ready"] else "It is merged once all of that passes"
        lines.append(f"{when}. Next: {found['next']}")
    show(found, "\n".join(lines))
    if dry_run and not found["ready"]:
        failing = sum(item["passed"] is False for item in found["checklist"])
        raise Refusal(f"it cannot merge yet: the gate has {counted(failing, 'failure')}", found["next"])


def hold(
    client: Client,
    id: Annotated[
        str | None, Argument(metavar="ID", help="With --clear: the hold to clear, if there are several.")
    ] = None,
    reason: Annotated[str | None, Option(metavar="TEXT", help="Why nothing may merge.")] = None,
    clear: Annotated[bool, Option("--clear", help="Let merges go on.")] = False,
    relay: Relay = None,
) -> None:
    """Stop all merges of this project while the lanes work on. Without options, list the holds."""
    if id and not clear:
        raise BadParameter("it goes with --clear; a reason is given as --reason TEXT", param_hint="ID")
    holds = client.post_here("/holds", reason=reason, clear=clear, id=id, relay=relay)
    show(holds, holds_text(holds) or "Nothing holds the merges.")


@ci.command()
def why(
    name: Annotated[str, Argument(metavar="PR", help="A pull request's number or link, a lane, or a branch.")],
) -> None:
    """Show each red check's failed step, failing tests and error, and whether that is a declared flake."""
    found = Client().get_here("/ci/why", name=name)
    show(found, why_text(found))


def why_text(found: Data) -> str:
    number = f"#{found['number']} " if found["number"] else ""
    head = f" at {found['head'][:8]}" if found["head"] else ""
    counts = [f"{len(found[state])} {state}" for state in ("red", "pending", "passed") if found[state]]
    title = f"{number}{found['branch']}{head}: {', '.join(counts) or 'no failure is known'}"
    fork = "\nIt is from a fork, so what its checks say is untrusted." if found["from_fork"] else ""
    return "\n\n".join([title + fork, *map(_red_text, found["red"])])


def _red_text(red: Data) -> str:
    where = f', at its step "{red["step"]}"' if red["step"] else ""
    title = f"failed on the forge{where}" if red["place"] == "forge" else f"failed here: {red['step']}"
    tools = f" ({', '.join(red['tools'])})" if red["tools"] else ""
    parts = [
        red["url"],
        red["tests"] and f"Failing tests{tools}:\n{listed(red['tests'])}",
        red["other_failures"] and f"{counted(red['other_failures'], 'failure')} without a test's name{tools}.",
        red["excerpt"] and quoted(red["excerpt"]),
        f"{'Declared' if red['declared'] else 'Not declared'}: {red['reason']}.",
        _RERUNS.get(red["rerun"]),
        red["drafts"] and _drafts_text(red["drafts"]),
    ]
    return f"{red['name']} {title}\n" + textwrap.indent("\n".join(filter(None, parts)), "  ")


def _drafts_text(patterns: list[str]) -> str:
    from ....core.documents.yaml_text import yaml_text

    flakes = yaml_text({"ci": {"flakes": [{"pattern": pattern} for pattern in patterns]}}).rstrip()
    return "If the same commit passes on a rerun, add this to the config:\n" + textwrap.indent(flakes, "  ")
