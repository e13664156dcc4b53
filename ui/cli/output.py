"""Printing, and the texts of the API's answers that several commands show."""

import json
import sys
import textwrap
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from typing import Any

from ...core.inbox.reports import event_lines, forge_name, how_to_decide, request_details
from ...core.text import one_line, plain
from ...core.times import clock_time

Data = dict[str, Any]
AS_JSON = ContextVar("AS_JSON", default=False)
"""Whether the command was given --json."""
_OTHER_PULLS = 5


def say(text: str = "") -> None:
    print(plain(text), flush=True)


def say_aside(text: str) -> None:
    print(plain(text), file=sys.stderr, flush=True)


def say_meanwhile(text: str) -> None:
    """Before the result. It stays out of the JSON."""
    (say_aside if AS_JSON.get() else say)(text)


def show(data: object, text: str) -> None:
    """A command's result."""
    if AS_JSON.get():
        print(json.dumps(data, indent=2), flush=True)
    else:
        say(text)


@contextmanager
def progress(first: str = "") -> Generator[Callable[[str], None]]:
    """Yields what takes the name of each further stage. Only a terminal sees them, and they leave no trace there."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(one_line(first))) as status:
        yield lambda stage: status.update(Text(one_line(stage)))


def table(rows: Sequence[Sequence[str]], indent: str = "  ") -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join((indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows)


def board_text(board: Data, with_project: bool = False) -> str:
    name = f"{board['project']}/{board['name']}" if with_project else board["name"]
    lines = [f"{name}: {board['state']}, {board['merged']} of {board['total']} merged into {board['base']}"]
    if board["dropped"]:
        lines[0] += f", {board['dropped']} dropped"
    if board["reason"]:
        lines.append(textwrap.indent(board["reason"], "  "))
    if board["used"]:
        lines.append(f"  used: {board['used']}")
    if board["state"] not in ("running", "stopped"):
        lines.append(f"  what happened: laneherd recap {board['name']}")
    rows: list[list[str]] = []
    for lane in board["lanes"]:
        name = lane["name"] + (f" on {lane['host']}" if lane["host"] else "")
        rows.append([name, lane["state"], lane["work"], lane["reason"]])
        if lane["stands_on"]:
            below = (
                f"{each['work']} ({each['remark']})" if each["remark"] else each["work"] for each in lane["stands_on"]
            )
            rows.append(["", "", "stands on", ", ".join(below)])
        if lane["pull_request"] and lane["state"] != "done":
            rows.append(["", "", "pull request", pull_text(lane["pull_request"])])
        if lane["agent"] and lane["state"] != "done":
            server = f"; dev server on {lane['port']}" if lane["serving"] else ""
            rows.append(["", "", "agent", agent_text(lane["agent"]) + server])
        later = [row for row in lane["rows"] if row["state"] != "done" and row["work"] != lane["work"]]
        rows += [["  ↳", row["state"], row["work"], row["reason"]] for row in later]
    return "\n".join([*lines, table(rows)])


def status_text(status: Data) -> str:
    several = len({board["project"] for board in status["boards"]}) > 1
    wake_ups = table([[w["id"], w["run"], w["slot"], w["time"], one_line(w["prompt"], 60)] for w in status["wakeups"]])
    sections = {"Runs": runs_text(status["runs"]), "Wake-ups": wake_ups}
    failing = [each for each in status["sources"] if each["failing_since"]]
    parts = [
        *(board_text(board, several) for board in status["boards"]),
        *(f"{title}:\n{text}" for title, text in sections.items() if text),
        holds_text(status["holds"]),
        *map(_forge_text, status["forges"]),
        "\n".join(f"source {each['name']} failing since {clock(each['failing_since'])}" for each in failing),
        _hosts_text(status["hosts"]),
        "Boards that finished earlier: laneherd status --finished" if status["has_earlier_boards"] else "",
    ]
    return "\n\n".join(filter(None, parts))


def holds_text(holds: list[Data]) -> str:
    def line(hold: Data) -> str:
        fixes = f" ({', '.join(hold['fixes'])} may pass)" if hold["fixes"] else ""
        return f"{hold['project']}: merges are on hold {hold['id']}, by {hold['by']}: {hold['reason']}{fixes}"

    return "\n".join(map(line, holds))


def pull_text(pull: Data) -> str:
    checks = "no checks" if pull["checks"] == "none" else f"checks {pull['checks']}"
    marks = [name for name in ("draft", "conflict") if pull[name]]
    feedback = pull["feedback"] and f"{pull['feedback']} feedback"
    preview = pull["preview"] and f"preview {pull['preview']}"
    return " · ".join(filter(None, [f"#{pull['number']} {checks}", *marks, feedback, preview, pull["url"]]))


def _forge_text(forge: Data) -> str:
    """Empty while there is nothing to say."""
    lines: list[str] = []
    if others := forge["other_pull_requests"]:
        named = [f"#{each['number']} {'no checks' if each['checks'] == 'none' else each['checks']}" for each in others]
        if len(named) > _OTHER_PULLS:
            named[_OTHER_PULLS:] = [f"+{len(named) - _OTHER_PULLS}"]
        lines.append(f"other PRs: {' · '.join(named)}")
    if since := forge["unavailable_since"]:
        lines.append(f"{forge_name(forge['kind'])} unavailable since {clock(since)}")
    return "\n".join(lines)


def _hosts_text(hosts: Sequence[Data]) -> str:
    def told(host: Data) -> str:
        lost = host["lost_since"] and f"lost since {clock(host['lost_since'])}"
        marks = [host["schedules"] and "schedules", "" if host["takes_lanes"] else "takes no lanes", lost]
        return host["name"] + (f" ({', '.join(filter(None, marks))})" if any(marks) else "")

    projects = dict.fromkeys(host["project"] for host in hosts)
    return "\n".join(
        f"hosts of {project}: {' · '.join(told(host) for host in hosts if host['project'] == project)}"
        for project in projects
    )


def clock(stamp: str) -> str:
    return clock_time(datetime.fromisoformat(stamp).timestamp())


def agent_text(agent: Data) -> str:
    name = agent["profile"] or agent["kind"]
    parts = [name if agent["terminal"] == "headless" else f"{name} in {agent['terminal']}"]
    if agent["model"]:
        parts.append(f"{agent['model']} (from the {agent['model_from']})")
    if agent["answered_by"] not in (None, agent["model"]):
        parts.append(f"answered by {agent['answered_by']}")
    if agent["context"]:
        parts.append(f"context {agent['context']['share']:.0%}")
    return ", ".join(parts)


def runs_text(runs: Sequence[Data]) -> str:
    return table(
        [
            [
                r["id"],
                r["name"],
                f"{r['state']} (archived)" if r["archived"] else r["state"],
                one_line(r["reason"], 120),
            ]
            for r in runs
        ]
    )


def event_text(event: Data) -> str:
    return event_lines(event["kind"], event["lane"], event["text"])


def request_text(request: Data) -> str:
    id, kind = request["id"], request["kind"]
    details = request_details(request["attachments"], request["options"], request["escalation"])
    details += filter(None, [request["vetting"], request["above"]])
    how = how_to_decide(id, kind, dict.fromkeys(request["options"], "") | request["effects"])
    if request["rule"]:
        how += f"; with --always, {request['rule']} is allowed from now on"
    if request["in_pane"]:
        how = "answer it there"
    body = "\n".join([request["text"], *details, f"Next: {how}"])
    return f"[{id}] {kind} in {place_of(request)}\n{textwrap.indent(body, '    ')}"


def place_of(request: Data) -> str:
    return "/".join(filter(None, [request["project"], request["board"], request["lane"], request["agent"]]))
