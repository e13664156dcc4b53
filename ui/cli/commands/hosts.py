"""worker, lane move and deploy: work on other machines."""

import os
import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

from ....adapters.process.environment import JOURNAL_URL
from ....core.errors import Refusal
from ..client import Client
from ..current_checkout import require_checkout
from ..event_loop import run_async
from ..output import Data, show

lane = Typer(help="Move lanes between hosts.")


def worker(
    schedule: Annotated[
        bool, Option("--schedule", help="Also schedule the boards and merge, in place of the host that does.")
    ] = False,
    drain: Annotated[bool, Option("--drain", help="Take no further lanes. Those that are here stay.")] = False,
) -> None:
    """Start this machine's engine, and let it take lanes of this project from the shared pool."""
    from ....adapters.system.shared_config import read_shared, users_folder

    if read_shared(os.environ) is None:
        raise Refusal(
            "a worker needs a Prefect server and a journal that it shares with other machines",
            f"set shared.prefect_url and shared.journal_url in {users_folder(os.environ) / 'config.yaml'}",
        )
    client = Client()
    running = client.bring_up()
    joined = client.post_with_env("/hosts/join", schedule=schedule, drain=drain)
    lines = [f"The host {joined['host']} takes {'no further lanes' if drain else 'lanes'} of {joined['project']}."]
    if joined["scheduler"] is None:
        lines.append("No host schedules that project yet: the first to run laneherd start in it does.")
    else:
        lines.append(f"{joined['scheduler']} schedules its boards, and merges.")
    show(joined | running, "\n".join(lines))


@lane.command()
def move(
    client: Client,
    lanes: Annotated[list[str] | None, Argument(metavar="LANE", show_default=False, help="The lanes to move.")] = None,
    source: Annotated[str | None, Option("--from", metavar="HOST", help="All lanes of this host.")] = None,
    to: Annotated[str | None, Option(metavar="HOST", help="By default, the one with the fewest lanes.")] = None,
    board: Annotated[str | None, Option(metavar="NAME", help="The board, if several have a lane of that name.")] = None,
) -> None:
    """Continue lanes on another host, from the pushed branch or else from the base."""
    if bool(lanes) == bool(source):
        raise BadParameter("name either lanes, or a host with --from")
    moves = client.post_here("/lanes/move", lanes=lanes or [], source=source, to=to, board=board)
    show(moves, "\n".join(each["text"] for each in moves) or f"{source} has no lane with work left.")


def deploy(
    export: Annotated[bool, Option("--export", help="Write the file; `prefect deploy --all` applies it.")] = False,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Where to write it; by default prefect.yaml in the project's root.")
    ] = None,
    pool: Annotated[str, Option(metavar="NAME", help="A work pool of the type process.")] = "laneherd-stock",
    root: Annotated[
        str | None, Option(metavar="DIR", help="The path of the worker's checkout; by default that of this one.")
    ] = None,
) -> None:
    """Write a prefect.yaml, from which a stock Prefect worker runs sources and pipelines."""
    from ....engine.hosts.export import export_project

    if not export:
        raise BadParameter("it is required; the engine makes its own deployments", param_hint="--export")
    # The engine would take what is in its own pool, and Prefect keeps the other names for itself.
    if pool == "laneherd" or pool.lower().startswith("prefect") or not pool.strip() or set(pool) & set("/%&<>"):
        raise BadParameter(f'a stock worker cannot have the pool "{pool}"', param_hint="--pool")
    if root is not None and not root.startswith(("/", "~")):
        raise BadParameter("it has to begin with / or ~", param_hint="--root")
    exported = run_async(export_project(require_checkout(), out, pool, root))
    show(exported, _exported_text(exported))


def _exported_text(exported: Data) -> str:
    file, pool = shlex.quote(exported["file"]), shlex.quote(exported["pool"])
    lines = [f"{exported['file']} is {exported['action']}, with:", *(f"  {name}" for name in exported["deployments"])]
    lines += [f"Left out: {each['name']}, since {each['reason']}." for each in exported["left_out"]]
    lines += [
        "Next:",
        '  eval "$(laneherd env)"',
        f"  prefect work-pool create --type process {pool}",
        f"  prefect --no-prompt deploy --all --prefect-file {file}",
        f"  {JOURNAL_URL}=… prefect worker start --type process --pool {pool}",
    ]
    return "\n".join(lines)
