"""ci why."""

import textwrap
from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from ....core.text import counted, listed, quoted
from ..client import Client
from ..output import Data, show
from .options import Json

ci = Typer(no_args_is_help=True, help="Look into failed checks.")

_RERUNS = {
    "asked": "Its one rerun for this head has been asked for.",
    "started": "It has had its one rerun for this head.",
    "refused": "The forge could not rerun it.",
}


@ci.command()
def why(
    name: Annotated[str, Argument(metavar="PR", help="A pull request's number or link, a lane, or a branch.")],
    as_json: Json = False,
) -> None:
    """Show each red check's failed step, failing tests and error, and whether that is a declared flake."""
    found = Client().get("/ci/why", directory=str(Path.cwd()), name=name)
    show(found, why_text(found), as_json)


def why_text(found: Data) -> str:
    number, head = f"#{found['number']} " * bool(found["number"]), f" at {str(found['head'])[:8]}" * bool(found["head"])
    counts = [f"{len(found[state])} {state}" for state in ("red", "pending", "passed") if found[state]]
    title = f"{number}{found['branch']}{head}: {', '.join(counts) or 'no failure is known'}"
    fork = "\nIt is from a fork, so what its checks say is untrusted." * found["from_fork"]
    return "\n\n".join([title + fork, *map(_red_text, found["red"])])


def _red_text(red: Data) -> str:
    where = f', at its step "{red["step"]}"' * bool(red["step"])
    title = f"failed on the forge{where}" if red["place"] == "forge" else f"failed here: {red['step']}"
    tools = f" ({', '.join(red['tools'])})" * bool(red["tools"])
    parts = [
        red["url"],
        red["tests"] and f"Failing tests{tools}:\n{listed(red['tests'])}",
        red["other_failures"] and f"{counted(red['other_failures'], 'failure')} without a test's name{tools}.",
        red["excerpt"] and quoted(red["excerpt"]),
        f"{'Declared' if red['declared'] else 'Not declared'}: {red['reason']}.",
        _RERUNS.get(red["rerun"]),
    ]
    return f"{red['name']} {title}\n" + textwrap.indent("\n".join(filter(None, parts)), "  ")
