"""show-owner, escalate, delegate and decisions."""

import time
from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from ....core.inbox.callers import ROUTES
from ....core.text import one_line
from ....core.times import moment
from ..client import Client
from ..output import Data, show, table
from .inbox import Id, Wait, choices_in, put, request_path
from .options import As, Everywhere, Json, usage_of


def show_owner(
    text: Annotated[str, Argument(metavar="TEXT", help="What to look at, and what is to be decided.")],
    attach: Annotated[
        list[str] | None, Option(metavar="FILE-OR-URL", help="A PNG, JPEG, GIF or WebP image, or a link. It repeats.")
    ] = None,
    choices: Annotated[str, Option(metavar='"A | B"', help="Without them, the owner approves or rejects.")] = "",
    wait: Wait = None,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """From a lane or as a coordinator: put a design or a screenshot before the owner, and print their decision."""
    shown = {"directory": str(Path.cwd()), "attachments": attach or []}
    put({"question": text.strip(), "options": choices_in(choices), "shown": shown}, wait, coordinator, as_json)


def escalate(
    id: Id,
    reason: Annotated[str, Option(metavar="TEXT", help="Why it is the owner's to decide.")],
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Hand a request to the owner. From then on a coordinator settles it only with their words."""
    request = Client(coordinator).post(f"{request_path(id)}/escalate", {"reason": reason})
    show(request, f"Request {request['id']} is now the owner's to decide.", as_json)


def delegate(
    name: Annotated[str | None, Argument(metavar="NAME", help="The coordinator, as it calls itself.")] = None,
    scope: Annotated[
        list[str] | None,
        Option(metavar="KIND,…", help="Of merge, publish, unchanged, gate, permission, budget and pipeline."),
    ] = None,
    board: Annotated[str | None, Option("--board", metavar="BOARD", help="Only on this board.")] = None,
    lanes: Annotated[list[str] | None, Option("--lane", metavar="LANE,…", help="Only of these lanes.")] = None,
    paths: Annotated[
        list[str] | None, Option("--path", metavar="PATTERN", help="Only changes within these paths. It repeats.")
    ] = None,
    duration: Annotated[str | None, Option("--for", metavar="DURATION", help="Such as 8h; 30d at most.")] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="Such as 07:00.")] = None,
    revoke: Annotated[int | None, Option(metavar="ID", help="End a delegation now.")] = None,
    everywhere: Everywhere = False,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Let a coordinator approve within a scope, for a time. Without a name, list the delegations that stand."""
    client = Client(coordinator)
    grants = name is not None or any((scope, board, lanes, paths, duration, until))
    if revoke is not None and grants:
        raise BadParameter("it goes with no other option, and no name", param_hint="--revoke")
    if revoke is not None:
        ended = client.post(f"/delegations/{revoke}/revoke")
        show(ended, f"Delegation {revoke}, to {ended['coordinator']} in {ended['project']}, is revoked.", as_json)
    elif not grants:
        found = client.get("/delegations", directory=None if everywhere else Path.cwd())
        show(found, "\n".join(map(_delegation_text, found)) or "No delegation stands.", as_json)
    elif name is None or not scope or (duration is None) == (until is None):
        raise BadParameter("a delegation needs a NAME, --scope, and one of --for and --until")
    else:
        within = {"kinds": _words(scope), "board": board, "lanes": _words(lanes or []), "paths": paths or []}
        ends = {"until": _moment(until)} if until is not None else {"seconds": _seconds(duration, "--for")}
        granted = client.post(
            "/delegations", {"directory": str(Path.cwd()), "coordinator": name, "scope": within, **ends}
        )
        show(granted, _delegation_text(granted), as_json)


def decisions(
    lane: Annotated[str | None, Option(metavar="NAME", help="Only this lane's.")] = None,
    by: Annotated[str | None, Option(metavar="WHO", help="owner, coordinator, or a coordinator's name.")] = None,
    route: Annotated[str | None, Option("--route", metavar="ROUTE", help=f"One of {', '.join(ROUTES)}.")] = None,
    since: Annotated[str | None, Option(metavar="DURATION", help="Only those of the last, say, 12h.")] = None,
    limit: Annotated[int, Option(metavar="N", help="How many of the latest; 1000 at most.")] = 50,
    everywhere: Everywhere = False,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """List who decided what, when, by which route and on which commit."""
    if route not in (None, *ROUTES):
        raise BadParameter(f"it is one of {', '.join(ROUTES)}", param_hint="--route")
    wanted = {"lane": lane, "by": by, "route": route, "since": since and _seconds(since, "--since"), "limit": limit}
    found = Client(coordinator).get("/decisions", directory=None if everywhere else Path.cwd(), **wanted)
    more = [f"These are the latest {limit}; --limit shows more."] * (len(found) == limit)
    show(found, "\n".join([*more, _decisions_text(found)]) if found else "No decision is found.", as_json)


def _decisions_text(found: list[Data]) -> str:
    rows = [
        [
            f"[{each['id']}]",
            _when(each["decided"]),
            "/".join(filter(None, [each["project"], each["board"], each["lane"], each["agent"]])),
            f"{'settled' if each['route'] == 'pane' else each['state']} by {one_line(each['by'], 80)}",
            f"delegation {each['delegation']}" if each["delegation"] else each["route"] or "",
            (each["commit"] or "")[:8],
        ]
        for each in found
    ]
    lines: list[str] = []
    for each, head in zip(found, table(rows, "").split("\n"), strict=True):
        words = {each["kind"]: each["text"].partition("\n")[0], "said": each["answer"], "relayed": each["relay"]}
        lines += [head, *(f"    {name}: {one_line(text)}" for name, text in words.items() if text)]
    return "\n".join(lines)


def _delegation_text(each: Data) -> str:
    who = f"{each['coordinator']} may approve in {each['project']}"
    return f"[{each['id']}] until {_when(each['expires'])}, {who}: {each['covers']}"


def _when(stamp: str) -> str:
    return datetime.fromisoformat(stamp).astimezone().strftime("%Y-%m-%d %H:%M")


def _words(given: list[str]) -> list[str]:
    return [word.strip() for each in given for word in each.split(",")]


def _seconds(duration: str | None, option: str) -> float:
    from ....core.documents.fields import seconds

    with usage_of(option):
        return seconds(duration)


def _moment(until: str) -> float:
    with usage_of("--until"):
        return moment(until, time.time())
