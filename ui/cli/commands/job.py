"""job and its subcommands."""

import os
import re
import shlex
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option, Typer

from ....core.text import one_line
from ....core.times import clock_time
from ..caller import caller_environment, local_caller
from ..client import Client
from ..output import Data, show, table
from .options import As, Json, usage_of

job = Typer(help="Run commands that outlast a turn, and follow their progress.", no_args_is_help=True)

Job = Annotated[str, Argument(metavar="JOB", help="An id or a name, from laneherd job status.")]


@job.command(context_settings={"allow_interspersed_args": False})
def start(
    command: Annotated[list[str], Argument(metavar="-- COMMAND", help="A program and its arguments; no shell.")],
    name: Annotated[str | None, Option("--name", metavar="NAME", help="Else the program's.")] = None,
    stall_after: Annotated[
        str, Option(metavar="DURATION", help="Report it when the n/m in its output stands still for this long.")
    ] = "60m",
    detach: Annotated[bool, Option("--detach", help="In a lane: the step neither waits for it nor stops it.")] = False,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Start a command in this directory. It outlives the caller and the engine."""
    from ....core.documents.fields import seconds
    from ..lifecycle import arrival, bring_up

    if name is not None and not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name):
        raise BadParameter("a name has up to 40 of a-z, 0-9, - and _, and begins with a letter", param_hint="--name")
    if not command[0] or any(word.encode(errors="ignore") != os.fsencode(word) for word in command):
        raise BadParameter("the command is empty, or is not text")
    if " " in command[0] and not Path(command[0]).exists():
        raise BadParameter("a job has no shell; for a shell's line, write: -- sh -c 'the line'")
    with usage_of("--stall-after"):
        if seconds(stall_after) < 1:
            raise ValueError("the least is 1s")
    client = Client(coordinator)
    if local_caller().kind != "lane":
        bring_up(client)
    asked = {"command": command, "name": name, "stall_after": stall_after, "detach": detach}
    started = client.post("/jobs/start", arrival(Path.cwd()) | asked)
    waits = "End your turn when you have nothing else to do: its outcome will be your next message."
    next = waits if started["awaited"] else f"Next: laneherd job status {started['id']}"
    show(started, f"Started job {started['id']} ({started['name']}). {next}", as_json)


@job.command()
def status(
    name: Annotated[str | None, Argument(metavar="JOB", help="Else those that run, and the latest that ended.")] = None,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Show how far jobs have got, or how they ended."""
    jobs = _ask("status", name, coordinator)
    header = ["id", "name", "lane", "state", "progress", "command"]
    text = table([header, *map(_row, jobs)], "") if jobs else "There is no job here.\nNext: laneherd job start -- …"
    show(jobs if name is None else jobs[0], text, as_json)


@job.command()
def logs(
    name: Job,
    lines: Annotated[int, Option(metavar="N", min=0, help="Only the last N; 0 for all that is kept.")] = 200,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Print the end of a job's output."""
    found = _ask("logs", name, coordinator, lines=lines)
    show(found, found["output"], as_json)


@job.command()
def stop(name: Job, coordinator: As = None, as_json: Json = False) -> None:
    """End a job, with all that it has started."""
    ended = _ask("stop", name, coordinator)
    how = "is stopped" if ended["state"] == "stopped" else f"had ended already: {_state(ended)}"
    show(ended, f"Job {ended['id']} ({ended['name']}) {how}.", as_json)


def _ask(verb: str, name: str | None, coordinator: str | None, **more: object) -> Any:
    asked = {"directory": str(Path.cwd()), "job": name, "agent": caller_environment().get("LANEHERD_AGENT"), **more}
    return Client(coordinator).post(f"/jobs/{verb}", asked)


def _row(shown: Data) -> list[str]:
    progress = f"{at['done']}/{at['total']}" if (at := shown["progress"]) else ""
    command = one_line(shlex.join(shown["command"]), 60)
    return [shown["id"], shown["name"], shown["lane"] or "", _state(shown), progress, command]


def _state(shown: Data) -> str:
    if shown["stalled"]:
        return f"running, stalled since {clock_time(datetime.fromisoformat(shown['progress']['moved']).timestamp())}"
    return shown["state"] + f" with exit code {shown['exit_code']}" * (shown["state"] == "failed")
