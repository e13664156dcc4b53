"""worker and lane move."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

from ....core.errors import Refusal
from ..client import Client
from ..output import show
from .options import As, Json

lane = Typer(help="Move lanes between hosts.", no_args_is_help=True)


def worker(
    schedule: Annotated[
        bool, Option("--schedule", help="Also schedule the boards and merge, in place of the host that does.")
    ] = False,
    drain: Annotated[bool, Option("--drain", help="Take no further lanes. Those that are here stay.")] = False,
    as_json: Json = False,
) -> None:
    """Start this machine's engine, and let it take lanes of this project from the shared pool."""
    from ....adapters.system.shared_config import read_shared, users_folder
    from ..lifecycle import arrival, bring_up

    if read_shared(os.environ) is None:
        raise Refusal(
            "a worker needs a Prefect server and a journal that it shares with other machines",
            f"set shared.prefect_url and shared.journal_url in {users_folder(os.environ) / 'config.yaml'}",
        )
    client = Client()
    endpoints, pids = bring_up(client)
    joined = client.post("/hosts/join", arrival(Path.cwd()) | {"schedule": schedule, "drain": drain})
    lines = [f"The host {joined['host']} takes {'no further ' * drain}lanes of {joined['project']}."]
    if joined["scheduler"] is None:
        lines.append("No host schedules that project yet: the first to run laneherd start in it does.")
    else:
        lines.append(f"{joined['scheduler']} schedules its boards, and merges.")
    data = joined | {"url": endpoints.server_url, "engine_url": endpoints.engine_url, "pids": pids}
    show(data, "\n".join(lines), as_json)


@lane.command()
def move(
    lanes: Annotated[list[str] | None, Argument(metavar="LANE", show_default=False)] = None,
    source: Annotated[str | None, Option("--from", metavar="HOST", help="All lanes of this host.")] = None,
    to: Annotated[str | None, Option(metavar="HOST", help="By default, the one with the fewest lanes.")] = None,
    board: Annotated[str | None, Option(metavar="NAME", help="Where several have a lane of that name.")] = None,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Continue lanes on another host, from the pushed branch or else from the base."""
    if bool(lanes) == bool(source):
        raise BadParameter("name either lanes, or a host with --from")
    asked = {"directory": str(Path.cwd()), "lanes": lanes or [], "source": source, "to": to, "board": board}
    moves = Client(coordinator).post("/lanes/move", asked)
    show(moves, "\n".join(each["text"] for each in moves) or f"{source} has no lane with work left.", as_json)
