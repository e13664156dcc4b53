"""escalate, delegate and decisions."""

from datetime import datetime
from typing import Annotated

from typer import Argument, BadParameter, Option

from ....core.inbox.callers import ROUTES
from ....core.text import one_line
from ..client import Client
from ..options import Everywhere, comma_separated, duration, time_until
from ..output import Data, place_of, show, table
from .inbox import Id, request_path


def escalate(
    client: Client, id: Id, reason: Annotated[str, Option(metavar="TEXT", help="Why it is the owner's to decide.")]
) -> None:
    """Hand a request to the owner. From then on a coordinator settles it only with their words."""
    request = client.post(f"{request_path(id)}/escalate", {"reason": reason})
    show(request, f"Request {request['id']} is now the owner's to decide.")


def delegate(
    client: Client,
    name: Annotated[str | None, Argument(metavar="NAME", help="The coordinator, as it calls itself.")] = None,
    scope: Annotated[
        list[str] | None,
        Option(
            metavar="KIND,…",
            help="What it may approve: merge, publish, unchanged, writes, gate, permission, budget, pipeline, plan, "
            "goal or check.",
        ),
    ] = None,
    board: Annotated[str | None, Option("--board", metavar="BOARD", help="Only on this board.")] = None,
    lanes: Annotated[list[str] | None, Option("--lane", metavar="LANE,…", help="Only of these lanes.")] = None,
    paths: Annotated[
        list[str] | None, Option("--path", metavar="PATTERN", help="Only changes within these paths. Can be repeated.")
    ] = None,
    span: Annotated[
        str | None, Option("--for", metavar="DURATION", help="How long it lasts, such as 8h; 30d at most.")
    ] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="When it ends, such as 07:00.")] = None,
    revoke: Annotated[int | None, Option(metavar="ID", help="End a delegation now.")] = None,
    everywhere: Everywhere = False,
) -> None:
    """Let a coordinator approve within a scope, for a time. Without a name, list the active delegations."""
    grants = name is not None or any((scope, board, lanes, paths, span, until))
    if revoke is not None and grants:
        raise BadParameter("it goes with no other option, and no name", param_hint="--revoke")
    if revoke is not None:
        ended = client.post(f"/delegations/{revoke}/revoke")
        show(ended, f"Delegation {revoke}, to {ended['coordinator']} in {ended['project']}, is revoked.")
    elif not grants:
        found = client.get_here("/delegations", everywhere)
        show(found, "\n".join(map(_delegation_text, found)) or "No delegation stands.")
    elif name is None or not scope or (span is None) == (until is None):
        raise BadParameter("a delegation needs a NAME, --scope, and one of --for and --until")
    else:
        within = {
            "kinds": comma_separated(scope),
            "board": board,
            "lanes": comma_separated(lanes),
            "paths": paths or [],
        }
        ends = {"seconds": duration(span or "", "--for")} if until is None else {"until": time_until(until)}
        granted = client.post_here("/delegations", coordinator=name, scope=within, **ends)
        show(granted, _delegation_text(granted))


def decisions(
    client: Client,
    lane: Annotated[str | None, Option(metavar="NAME", help="Only this lane's.")] = None,
    by: Annotated[str | None, Option(metavar="WHO", help="owner, coordinator, or a coordinator's name.")] = None,
    route: Annotated[str | None, Option("--route", metavar="ROUTE", help=f"One of {', '.join(ROUTES)}.")] = None,
    since: Annotated[str | None, Option(metavar="DURATION", help="Only decisions this recent, such as 12h.")] = None,
    limit: Annotated[int, Option(metavar="N", help="How many of the latest; 1000 at most.")] = 50,
    everywhere: Everywhere = False,
) -> None:
    """List who decided what, when, by which route and on which commit."""
    if route not in (None, *ROUTES):
        raise BadParameter(f"it is one of {', '.join(ROUTES)}", param_hint="--route")
    wanted = {"lane": lane, "by": by, "route": route, "since": since and duration(since, "--since"), "limit": limit}
    found = client.get_here("/decisions", everywhere, **wanted)
    more = f"These are the latest {limit}; --limit shows more.\n" if len(found) == limit else ""
    show(found, more + _decisions_text(found) if found else "No decision is found.")


def _decisions_text(found: list[Data]) -> str:
    rows = [
        [
            f"[{each['id']}]",
            _when(each["decided"]),
            place_of(each),
            f"{'settled' if each['route'] == 'pane' else each['state']} by {one_line(each['by'], 80)}",
            f"delegation {each['delegation']}" if each["delegation"] else each["route"] or "",
            (each["commit"] or "")[:8],
        ]
        for each in found
    ]
    lines: list[str] = []
    for each, head in zip(found, table(rows, "").split("\n"), strict=True):
        words = {each["kind"]: each["text"].partition("\n")[0], "said": each["answer"], "relayed": each["relay"]}
        if each["route"] == "night":
            chosen = each["chosen"] or ("its agent has not said" if each["state"] == "answered" else None)
            words = {each["kind"]: each["text"], "chose": chosen}
        if each["route"] == "vetting":
            words["said"] = each["chosen"]
        width = 2000 if each["route"] in ("vetting", "ask_when") else 200
        lines += [head, *(f"    {name}: {one_line(text, width)}" for name, text in words.items() if text)]
    return "\n".join(lines)


def _delegation_text(each: Data) -> str:
    who = f"{each['coordinator']} may approve in {each['project']}"
    return f"[{each['id']}] until {_when(each['expires'])}, {who}: {each['covers']}"


def _when(stamp: str) -> str:
    return datetime.fromisoformat(stamp).astimezone().strftime("%Y-%m-%d %H:%M")
