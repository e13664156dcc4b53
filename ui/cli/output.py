"""How the API's answers read in a terminal."""

import json
import textwrap
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from ...core.inbox.reports import event_lines, forge_name, how_to_decide, request_details
from ...core.text import one_line, plain
from ...core.times import clock_time

Data = dict[str, Any]
_OTHER_PULLS = 5


def say(text: str = "") -> None:
    print(plain(text), flush=True)


def show(data: object, text: str, as_json: bool) -> None:
    if as_json:
        print(json.dumps(data, indent=2), flush=True)
    else:
        say(text)


def table(rows: Sequence[Sequence[str]], indent: str = "  ") -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join((indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows)


def board_text(board: Data, with_project: bool = False) -> str:
    name = f"{board['project']}/{board['name']}" if with_project else board["name"]
    lines = [f"{name}: {board['state']}, {board['merged']} of {board['total']} merged into {board['base']}"]
    if board["reason"]:
        lines.append(textwrap.indent(board["reason"], "  "))
    rows: list[list[str]] = []
    for lane in board["lanes"]:
        name = lane["name"] + (f" on {lane['host']}" if lane.get("host") else "")
        rows.append([name, lane["state"], lane["work"], lane["reason"]])
        if lane["pull_request"] and lane["state"] != "done":
            rows.append(["", "", "pull request", pull_text(lane["pull_request"])])
        if lane["agent"] and lane["state"] != "done":
            rows.append(
                ["", "", "agent", agent_text(lane["agent"]) + f"; dev server on {lane['port']}" * lane["serving"]]
            )
        later = [row for row in lane["rows"] if row["state"] != "done" and row["work"] != lane["work"]]
        rows += [["  ↳", row["state"], row["work"], row["reason"]] for row in later]
    return "\n".join([*lines, table(rows)])


def pull_text(pull: Data) -> str:
    checks = "no checks" if pull["checks"] == "none" else f"checks {pull['checks']}"
    marks = [name for name in ("draft", "conflict") if pull[name]] + [f"{pull['feedback']} feedback"] * bool(
        pull["feedback"]
    )
    preview = pull["preview"] and f"preview {pull['preview']}"
    return " · ".join(filter(None, [f"#{pull['number']} {checks}", *marks, preview, pull["url"]]))


def forge_text(forge: Data) -> str:
    """Empty while there is nothing to say."""
    lines: list[str] = []
    if others := forge["other_pull_requests"]:
        named = [f"#{each['number']} {'no checks' if each['checks'] == 'none' else each['checks']}" for each in others]
        more = [f"+{len(named) - _OTHER_PULLS}"] * (len(named) > _OTHER_PULLS)
        lines.append(f"other PRs: {' · '.join([*named[:_OTHER_PULLS], *more])}")
    if since := forge["unavailable_since"]:
        lines.append(f"{forge_name(forge['kind'])} unavailable since {clock(since)}")
    return "\n".join(lines)


def hosts_text(hosts: Sequence[Data]) -> str:
    def told(host: Data) -> str:
        marks = ["schedules"] * host["schedules"] + ["takes no lanes"] * (not host["takes_lanes"])
        marks += [f"lost since {clock(host['lost_since'])}"] if host["lost_since"] else []
        return host["name"] + (f" ({', '.join(marks)})" if marks else "")

    projects = dict.fromkeys(host["project"] for host in hosts)
    return "\n".join(
        f"hosts of {project}: {' · '.join(told(host) for host in hosts if host['project'] == project)}"
        for project in projects
    )


def sources_text(sources: Sequence[Data]) -> str:
    """Only of those that fail."""
    return "\n".join(
        f"source {s['name']} failing since {clock(s['failing_since'])}" for s in sources if s["failing_since"]
    )


def clock(stamp: str) -> str:
    return clock_time(datetime.fromisoformat(stamp).timestamp())


def agent_text(agent: Data) -> str:
    parts = [(agent["profile"] or agent["kind"]) + f" in {agent['terminal']}" * (agent["terminal"] != "headless")]
    if agent["model"]:
        parts.append(f"{agent['model']} (from the {agent['model_from']})")
    if agent["answered_by"] not in (None, agent["model"]):
        parts.append(f"answered by {agent['answered_by']}")
    if agent["context"]:
        parts.append(f"context {agent['context']['share']:.0%}")
    return ", ".join(parts)


def context_text(reading: Data | None) -> str:
    if reading is None:
        return "unknown"
    return f"{reading['share']:.0%} ({reading['tokens']:,} of {reading['window']:,} tokens), {reading['level']}"


def runs_text(runs: Sequence[Data]) -> str:
    return table(
        [[r["id"], r["name"], r["state"] + " (archived)" * r["archived"], one_line(r["reason"], 120)] for r in runs]
    )


def event_text(event: Data) -> str:
    return event_lines(event["kind"], event["lane"], event["text"])


def request_text(request: Data) -> str:
    id, kind = request["id"], request["kind"]
    where = "/".join(filter(None, [request["project"], request["board"], request["lane"], request["agent"]]))
    details = request_details(request["attachments"], request["options"], request["escalation"])
    how = how_to_decide(id, kind, dict.fromkeys(request["options"], "") | request.get("effects", {}))
    if request["rule"]:
        how += f"; with --always, {request['rule']} is allowed from now on"
    if request["in_pane"]:
        how = "answer it there"
    return f"[{id}] {kind} in {where}\n" + textwrap.indent(
        "\n".join([request["text"], *details, f"Next: {how}"]), "    "
    )


def announcement_text(announcement: Data) -> str:
    def when(row: Data) -> str:
        if row["done"] or row["skipped"]:
            return "done already" if row["done"] else f"not taken: {row['skipped']}"
        return f"after {', '.join(row['after'])}" if row["after"] else "ready" * bool(row["ticket"])

    sections = {"Will run": "runs", "Will push": "pushes", "Will wait for a person": "asks"}
    return "\n".join(
        [
            f"Board {announcement['name']} ({announcement['path']}), into {announcement['base']}:",
            table([[row["lane"], row["work"], when(row)] for row in announcement["rows"]]),
            *(f"{title}:\n" + "\n".join(f"  {line}" for line in announcement[key]) for title, key in sections.items()),
        ]
    )
