"""What a coordinator is told of its project, from the JSON of `status` and `inbox`."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from ..text import one_line, plain
from .guards import HOW_TO_WATCH

Json = Mapping[str, Any]

MAX_CHARACTERS = 9500
"""Of a hook's text. Beyond 10,000 Claude Code gives the model only the beginning."""
STATE_HEADING = "## State when this was written"
_WIDTH = 400
_URGENCY = ("blocked", "failed", "parked", "merging", "working", "waiting")


def how_to_watch(name: str | None) -> str:
    """Each name has a cursor of its own, so a watch under another would repeat what has been read."""
    own = f" --as {shlex.quote(one_line(name, 60))}" if name else ""
    return HOW_TO_WATCH.replace("laneherd watch", f"laneherd watch{own}")


def handover_note(name: str | None, directory: str, when: str, note: str, state: Sequence[str]) -> str:
    paragraphs = [
        f"# Hand-over{f' of {one_line(name, 60)}' if name else ''}, {when}",
        f"The project is {directory}. For your duties, run: laneherd skill orchestrate",
        f"To go on, {how_to_watch(name)}.",
        "## Note",
        plain(note).strip() or "None was given.",
        STATE_HEADING,
        "\n".join(state),
    ]
    return "\n\n".join(paragraphs) + "\n"


def in_flight(status: Json) -> list[str]:
    """The lanes and runs from which news can come."""
    boards = [board for board in status["boards"] if board["state"] == "running"]
    lanes = [lane["name"] for board in boards for lane in board["lanes"] if lane["state"] not in ("done", "failed")]
    return lanes + [run["name"] for run in status["runs"] if run["state"] != "paused"]


def state_lines(status: Json, requests: Sequence[Json]) -> list[str]:
    """At most 60, each item on one line behind our own words. Empty when nothing is open."""
    boards = [board for board in status["boards"] if board["state"] != "done"]
    lanes = [(board, lane) for board in boards for lane in board["lanes"] if lane["state"] != "done"]
    lanes.sort(key=lambda pair: _URGENCY.index(pair[1]["state"]))
    return [
        *_section("Boards", [_board(board) for board in boards], 4, "status"),
        *_section(
            "Holds on merging", [f"{each['id']}: {_quote(each['reason'])}" for each in status["holds"]], 3, "hold"
        ),
        *_section("Waiting requests", [_request(request) for request in requests], 15, "inbox"),
        *_section("Lanes", [_lane(board, lane) for board, lane in lanes], 20, "status"),
        *_section("Runs", [f"{run['id']} {run['state']}: {_quote(run['name'])}" for run in status["runs"]], 4, "runs"),
    ]


def fitted(lines: Sequence[str], room: int, more: str) -> list[str]:
    """The first of them, and `more` if that is not all."""
    used = len(more) + 1
    for count, line in enumerate(lines):
        if (used := used + len(line) + 1) > room:
            return [*lines[:count], more]
    return list(lines)


def _section(title: str, items: Sequence[str], limit: int, command: str) -> list[str]:
    lines = [f"- {one_line(item, _WIDTH)}" for item in items[:limit]]
    if len(items) > limit:
        lines.append(f"- and {len(items) - limit} more: laneherd {command}")
    return [f"{title}:", *lines] if items else []


def _board(board: Json) -> str:
    progress = f"{board['state']}, {board['merged']} of {board['total']} merged into {board['base']}"
    return f"{board['name']} ({board['path']}): {progress} {_quote(board['reason'])}"


def _lane(board: Json, lane: Json) -> str:
    pull = lane["pull_request"] and f", pull request #{lane['pull_request']['number']}"
    head = f"{board['name']}/{lane['name']} {lane['state']}{pull or ''}"
    return f"{head}: {_quote(lane['work'], 40)} {_quote(lane['reason'], 70)}"


def _request(request: Json) -> str:
    place = f" in {request['lane']}" if request["lane"] else ""
    whose = ", the owner's to decide" if request["escalation"] else ""
    return f"{request['id']} {request['kind']}{place}{whose}: {_quote(request['text'], 100)}"


def _quote(text: str, limit: int = 80) -> str:
    """No text can close the quotation, or the tag that Claude Code puts around a hook's words."""
    line = one_line(text, limit).translate(str.maketrans('"<>', "'‹›"))
    return line and f'"{line}"'
