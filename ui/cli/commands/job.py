"""job and its subcommands."""

import os
import re
import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option, Typer

from ....core.text import one_line
from ..caller import caller_environment
from ..client import Client
from ..options import duration
from ..output import Data, clock, show, table

job = Typer(help="Run commands that outlast a turn, and follow their progress.")

Job = Annotated[str, Argument(metavar="JOB", help="An id or a name, from laneherd job status.")]


@job.command(context_settings={"allow_interspersed_args": False})
def start(
    client: Client,
    command: Annotated[list[str], Argument(metavar="-- COMMAND", help="A program and its arguments; no shell.")],
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="The job's name; by default the program's.")
    ] = None,
    stall_after: Annotated[
        str, Option(metavar="DURATION", help="Report the job if its progress, such as 3/10, stops for this long.")
    ] = "60m",
    detach: Annotated[bool, Option("--detach", help="In a lane: the step neither waits for it nor stops it.")] = False,
) -> None:
    """Start a command in this directory. It outlives the caller and the engine."""
    if name is not None and not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name):
        raise BadParameter("a name has up to 40 of a-z, 0-9, - and _, and begins with a letter", param_hint="--name")
    if not command[0] or any(word.encode(errors="ignore") != os.fsencode(word) for word in command):
        raise BadParameter("the command is empty, or is not text")
    if " " in command[0] and not Path(command[0]).exists():
        raise BadParameter("a job has no shell; for a shell's line, write: -- sh -c 'the line'")
    if duration(stall_after, "--stall-after") < 1:
        raise BadParameter("the least is 1s", param_hint="--stall-after")
    if client.caller.kind != "lane":
        client.bring_up()
    started = client.post_with_env("/jobs/start", command=command, name=name, stall_after=stall_after, detach=detach)
    waits = "End your turn when you have nothing else to do: its outcome will be your next message."
    next = waits if started["awaited"] else f"Next: laneherd job status {started['id']}"
    show(started, f"Started job {started['id']} ({started['name']}). {next}")


@job.command()
def status(
    client: Client,
    name: Annotated[
        str | None, Argument(metavar="JOB", help="By default all running jobs, and the latest that ended.")
    ] = None,
) -> None:
    """Show how far jobs have got, or how they ended."""
    jobs = _ask(client, "status", name)
    header = ["id", "name", "lane", "state", "progress", "command"]
    text = table([header, *map(_row, jobs)], "") if jobs else "There is no job here.\nNext: laneherd job start -- …"
    show(jobs if name is None else jobs[0], text)


@job.command()
def logs(
    client: Client,
    name: Job,
    lines: Annotated[int, Option(metavar="N", min=0, help="Only the last N; 0 for all that is kept.")] = 200,
) -> None:
    """Print the end of a job's output."""
    found = _ask(client, "logs", name, lines=lines)
    show(found, found["output"])


@job.command()
def stop(client: Client, name: Job) -> None:
    """End a job, with all that it has started."""
    ended = _ask(client, "stop", name)
    how = "is stopped" if ended["state"] == "stopped" else f"had ended already: {_state(ended)}"
    show(ended, f"Job {ended['id']} ({ended['name']}) {how}.")


def _ask(client: Client, verb: str, name: str | None, **more: object) -> Any:
    return client.post_here(f"/jobs/{verb}", job=name, agent=caller_environment().get("LANEHERD_AGENT"), **more)


def _row(shown: Data) -> list[str]:
    progress = f"{at['done']}/{at['total']}" if (at := shown["progress"]) else ""
    command = one_line(shlex.join(shown["command"]), 60)
    return [shown["id"], shown["name"], shown["lane"] or "", _state(shown), progress, command]


def _state(shown: Data) -> str:
    if shown["stalled"]:
        return f"running, stalled since {clock(shown['progress']['moved'])}"
    return f"failed with exit code {shown['exit_code']}" if shown["state"] == "failed" else shown["state"]
