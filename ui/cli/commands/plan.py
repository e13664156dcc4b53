"""plan new, show and board. Only what an agent writes needs the engine."""

import os
import shlex
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Abort, Argument, BadParameter, Option, Typer

from ....core.errors import Refusal
from ....core.text import counted, one_line
from ..client import Client
from ..current_checkout import require_checkout
from ..event_loop import run_async
from ..help import examples_of
from ..output import Data, say_aside, show, table
from .inbox import put_requests_of
from .runs import follow, refuse_uncompleted

if TYPE_CHECKING:
    from ....engine.boards.plan_sources import PlanSource

plan = Typer(help="Have a plan written, show one, or split one into parallel lanes.")
ProfileName = Annotated[
    str | None, Option("--profile", metavar="NAME", help="The agent's profile; by default agents.default.")
]


@plan.command("new", epilog=examples_of("plan"))
def new_plan(
    client: Client,
    goal: Annotated[str, Argument(metavar="GOAL", help="What is to be built, in a sentence or a page.")] = "",
    source: Annotated[
        str | None, Option("--from", metavar="FILE|ISSUE", help="A document, or an issue's number, key or address.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Where to write the plan; by default in docs/plans.")
    ] = None,
    profile: ProfileName = None,
) -> None:
    """Have an agent read the repository and write a plan. Nothing is built or committed."""
    from ....engine.boards.plan_files import file_for_new_plan

    if source is None and not goal.strip():
        raise BadParameter('say what is to be built, such as "Add product search", or give --from', param_hint="GOAL")
    checkout, title = require_checkout(), goal
    if source is not None:
        title, goal = (read := _source(client, source)).title, read.goal(goal)
    new = run_async(file_for_new_plan(checkout, title, out, profile))
    file, name = new.file, new.name
    ended = _have_written(client, "write-plan", new.delivered, goal=goal, file=name, profile=profile)
    new.put_in_place()
    data, text = _described(Path(os.path.relpath(file)))
    show({"file": name, "run": ended["id"], **data}, f"{text}\nWrote {_typed(file)}.\n{_read_and_start(file)}")


@plan.command("show")
def show_plan(file: Annotated[Path, Argument(metavar="FILE", help="The plan.")]) -> None:
    """Show a plan's phases as laneherd reads them."""
    show(*_described(file))


@plan.command("board")
def derive_board(
    client: Client,
    file: Annotated[Path, Argument(metavar="PLAN", help="The plan's file or folder.")],
    agent: Annotated[bool, Option("--agent", help="Have an agent read the code, and choose the lanes.")] = False,
    profile: ProfileName = None,
    tag: Annotated[str | None, Option(metavar="NAME", help="Only the tasks under this Task Master tag.")] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Where to write the board; by default docs/plans/board-NAME/board.md.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Overwrite an existing board.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the board, and write nothing.")] = False,
) -> None:
    """Write a board whose lanes follow from the plan's dependencies, or have an agent write it."""
    from ....engine.boards.plan_files import derived_board

    if agent and (force or dry_run):
        raise BadParameter("it always writes a new file; name one with --out", param_hint="--agent")
    if agent:
        _board_by_an_agent(client, file, out, profile, tag)
        return
    if profile:
        raise BadParameter("it goes with --agent", param_hint="--profile")
    board = run_async(derived_board(file, out, os.environ, tag))
    data = {"file": board.name, "rows": [*map(asdict, board.rows)], "text": board.text}
    if dry_run:
        show(data, board.text.rstrip())
        return
    lanes, typed = counted(len({row.lane for row in board.rows}), "lane"), _typed(board.file)
    told = f"Wrote {typed}, with {lanes}." if board.write(force) else f"{typed} is up to date, with {lanes}."
    show(data, f"{board.text}\n{told}\nNext: laneherd start {typed}")


def _board_by_an_agent(client: Client, file: Path, out: Path | None, profile: str | None, tag: str | None) -> None:
    from ....engine.boards.plan_files import file_for_new_board

    new = run_async(file_for_new_board(require_checkout(), file, out, profile, tag))
    inputs = {"plan": new.plan, "file": new.name, "profile": profile, "checkout": new.worktree, "tag": tag}
    ended = _have_written(client, "write-board", new.file, **inputs)
    text, board = new.text(), ended["outputs"]
    size = ""
    # An ejected pipeline may have other outputs.
    if {"rows", "lanes", "chain"} <= board.keys():
        chain = counted(board["chain"], "row")
        size = f": {counted(board['rows'], 'row')} in {counted(board['lanes'], 'lane')}, and a longest chain of {chain}"
    lines = [text, f"Wrote {_typed(new.file)}{size}.", *board.get("notes", ()), _read_and_start(new.file)]
    show({"file": new.name, "run": ended["id"], "text": text, "notes": board.get("notes", [])}, "\n".join(lines))


def _source(client: Client, typed: str) -> "PlanSource":
    from ....core.tickets.issue_names import is_address, issue_key
    from ....engine.boards.plan_sources import PlanSource, file_source

    if not is_address(typed) and (issue_key(typed) is None or Path(typed).is_file()):
        return file_source(Path(typed))
    client.bring_up()
    issue = client.post_with_env("/tickets/text", issue=typed)
    left_out = f", without {counted(issue['untrusted'], 'untrusted comment')}" if issue["untrusted"] else ""
    say_aside(f"Read {one_line(issue['url'])}: {one_line(issue['title'], 100)}{left_out}.")
    return PlanSource(issue["title"], issue["url"], f"# {issue['title']}\n\n{issue['text']}", issue["comments"])


def _have_written(client: Client, pipeline: str, target: Path, **given: str | None) -> Data:
    """Follows the run to its end. The same command after a Ctrl-C finds its run again, and starts no second agent."""
    inputs = {name: value for name, value in given.items() if value}
    client.bring_up()
    same = [
        run
        for run in _live_runs(client)
        if run["pipeline"] == pipeline and all(run["inputs"].get(name) == value for name, value in given.items())
    ]
    started = same[0] if same else client.post_with_env("/runs", pipeline=pipeline, inputs=inputs)
    id, still = started["id"], " still" if same else ""
    say_aside(f"An agent is{still} writing {_typed(target)}, as run {id}. That can take minutes.")
    put, began = put_requests_of(client, id), time.monotonic()
    minutes, told = {0}, set[str]()

    def changed(run: Data) -> None:
        if run["state"] in ("parked", "paused"):
            say_aside(f"It is {run['state']}: {run['reason']}")

    def meanwhile() -> None:
        # A step that fails and is repaired leaves the run's state as it is.
        for step in client.through_outages(client.get_here, "/run", name=id)["steps"]:
            if step["message"] and step["key"] not in told:
                told.add(step["key"])
                say_aside(f"  {one_line(step['message'], 300)}")
        put()
        if (minute := int(time.monotonic() - began) // 60) not in minutes and sys.stderr.isatty():
            minutes.add(minute)
            say_aside(f"  not done after {counted(minute, 'minute')}")

    try:
        ended = follow(client, started, changed, meanwhile)
    except (Abort, KeyboardInterrupt):
        look = f"the same command follows it again, and laneherd cancel {id} ends it"
        raise Refusal(f"\nthe run goes on, and writes {_typed(target)}", look) from None
    refuse_uncompleted(ended)
    return ended


def _live_runs(client: Client) -> list[Data]:
    return [run for run in client.get_here("/runs", everything=False) if run["ended"] is None]


def _read_and_start(file: Path) -> str:
    return f"Next: read it, change what you like, then run: laneherd start {_typed(file)}"


def _typed(file: Path) -> str:
    return shlex.quote(os.path.relpath(file))


def _described(file: Path) -> tuple[dict[str, object], str]:
    from ....adapters.project.backlog_md import backlog_at
    from ....adapters.project.plan_places import only_file_in
    from ....core.plans.backlog_md_board import as_one_plan
    from ....core.plans.plan_summary import read_as, summary_of, warnings_of
    from ....core.scheduling.work import phase_name
    from ....engine.boards.plan_files import read_plan_file

    if board := backlog_at(file):
        read, (lines, warnings) = as_one_plan(board), summary_of(board)
    else:
        read = read_plan_file(file := only_file_in(file, str(file)))
        lines, warnings = read_as([read]), warnings_of([read])
    fields = ("number", "title", "done", "total", "depends_on", "gates", "writes", "serial", "model")
    phases = [{name: getattr(phase, name) for name in fields} for phase in read.phases]
    rows: list[list[str]] = []
    for phase in read.phases:
        after = [*map(phase_name, phase.depends_on), *phase.gates]
        facts = {"after": after, "writes": phase.writes, "serial": phase.serial, "model": filter(None, [phase.model])}
        notes = "; ".join(f"{name} {text}" for name, values in facts.items() if (text := ", ".join(values)))
        rows.append([phase.name, phase.title, f"{phase.done}/{phase.total}", notes])
    data = {"title": read.title, "format": read.format.name, "phases": phases, "unread": read.unread}
    told = [*(f"{file}: {line}" for line in lines), *(f"warning: {each}" for each in warnings)]
    return {**data, "warnings": [*map(vars, warnings)]}, "\n".join([read.title, table(rows), *told])
