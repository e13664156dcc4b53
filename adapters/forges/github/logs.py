"""Why a check failed: the failing step's part of a job's log, or what another app put on its check run."""

import re
from collections.abc import Sequence

from ...http.api import Json
from ..host import Log
from . import queries
from .client import GitHubClient
from .translation import app_of

MAX_TEXT = 200_000
_TIME = re.compile(r"\ufeff?(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.\d+)?Z ?")
_STEP_BEGINS = "##[group]Run "
_ERROR = "##[error]"
_STEP_FAILS = f"{_ERROR}Process completed with exit code"


async def log_of(client: GitHubClient, check_run: str) -> Log:
    run = (await client.query(queries.OUTPUT, id=check_run))["node"]
    if run is None:
        return Log()
    path = f"actions/jobs/{run['databaseId']}/logs"
    # A check run that a workflow made through the API belongs to this app too, and has no log.
    if app_of(run) == "github-actions" and (text := await client.api.log(path, absent=(404, 410))):
        steps = await client.all_of(run, queries.STEPS)
        failed = (step for end in ("FAILURE", "TIMED_OUT", "CANCELLED") for step in steps if step["conclusion"] == end)
        step = next(failed, None)
        return Log(step["name"] if step else "", part_of(text, step)[-MAX_TEXT:])
    return Log(text="\n\n".join(filter(None, [run["title"], run["summary"], run["text"]]))[-MAX_TEXT:])


def part_of(log: str, step: Json | None) -> str:
    """A line does not name its step. Times narrow it down to the second, and the runner's marks do the rest."""
    lines, time = list[tuple[str, str]](), ""
    for line in log.replace("\r\n", "\n").removesuffix("\n").split("\n"):
        if found := _TIME.match(line):
            time, line = f"{found[1]}Z", line[found.end() :]
        lines.append((time, line))
    if step and step["startedAt"] and step["completedAt"]:
        during = [(time, line) for time, line in lines if step["startedAt"] <= time <= step["completedAt"]]
        lines = _without_neighbours(during, step["startedAt"], step["completedAt"]) or lines
    return "\n".join(line for _, line in lines)


def _without_neighbours(lines: Sequence[tuple[str, str]], began: str, ended: str) -> list[tuple[str, str]]:
    errors = [at for at, (time, line) in enumerate(lines) if time == ended and line.startswith(_ERROR)]
    exits = [at for at in errors if lines[at][1].startswith(_STEP_FAILS)]
    end = exits[0] + 1 if exits else errors[-1] + 1 if errors else len(lines)
    starts = [at for at, (time, line) in enumerate(lines[:end]) if time == began and line.startswith(_STEP_BEGINS)]
    return list(lines[starts[-1] if starts else 0 : end])
