"""tracker add, brief, launch, release, lint and report."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option, Typer

from ....core.errors import Refusal
from ....core.inbox.callers import refuse_lanes
from ....core.text import counted
from ..caller import local_caller
from ..client import Client
from ..output import Data, show
from .options import As, Json, Root, ask_in_terminal, usage_of

tracker = Typer(no_args_is_help=True, help="Run a tracker's tickets as a board.")

Id = Annotated[str, Argument(metavar="ID", help="A ticket's key, or a task's id.")]
Board = Annotated[str | None, Option(metavar="NAME", help="Its tracker board, if that is not clear.")]
Status = Annotated[str | None, Option(metavar="STATUS", help="Where this stage moves a ticket.")]


@tracker.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def add(
    context: Context,
    kind: Annotated[str, Argument(metavar="TRACKER", help="jira, linear or github-issues.")],
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="Of the board and its file; else the tracker's.")
    ] = None,
    root: Annotated[str | None, Option(metavar="KEY", help="The ticket under which all others are.")] = None,
    ready_label: Annotated[str, Option(metavar="LABEL", help="Only tickets with it are taken.")] = "ready",
    trust: Annotated[str | None, Option(metavar="all|A,B", help="Whose text agents may read.")] = None,
    started: Status = None,
    published: Status = None,
    merged: Status = None,
    released: Status = None,
    as_json: Json = False,
) -> None:
    """Write a tracker board's file. The keys of its source recipe are flags, such as --site and --jql."""
    from ....adapters.project.files import yaml_file
    from ....core.sources.source_format import source_name
    from ...setup.source_drafts import write_draft
    from ...setup.tracker_drafts import draft_board, kind_of
    from ..current_checkout import require_checkout

    checkout = require_checkout()
    keys = {"root": root, "ready_label": ready_label, "trust": trust}
    statuses = {"started": started, "published": published, "merged": merged, "released": released}
    with usage_of():
        name = source_name(name or kind_of(kind))
        if (file := yaml_file(checkout.boards, name)).exists():
            raise Refusal(f"{checkout.name_of(file)} exists already", "edit it, or give this board another --name")
        text, secrets = draft_board(
            kind_of(kind), context.args, keys, statuses, ask_in_terminal if sys.stdin.isatty() else None
        )
    told = write_draft(checkout, file, text, secrets, [f"laneherd start {name} --dry-run"])
    show({"name": name, "file": checkout.name_of(file), "secrets": secrets}, told, as_json)


def brief(id: Id, board: Board = None, root: Root = None, coordinator: As = None, as_json: Json = False) -> None:
    """Print what the agent of a ticket or a task would be told. Nothing is claimed."""
    found = _post("brief", coordinator, id=id, board=board, root=root and str(root))
    show(found, found["brief"], as_json)


def launch(
    id: Id,
    profile: Annotated[str | None, Option(metavar="NAME", help="Its agent's.")] = None,
    when_unblocked: Annotated[
        bool, Option("--when-unblocked", help="Wait for its blockers and for a free lane.")
    ] = False,
    over_cap: Annotated[str | None, Option(metavar="REASON", help="Start it though lanes.max is reached.")] = None,
    board: Board = None,
    root: Root = None,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Start one ticket or task, with or without the ready label."""
    how = {"profile": profile, "when_unblocked": when_unblocked, "over_cap": over_cap}
    done = _post("launch", coordinator, id=id, board=board, root=root and str(root), **how)
    when = f", and waits for {done['waits']}" if done["waits"] else ""
    show(done, f"{done['work']} is launched on the board {done['board']}{when}.\nNext: laneherd status", as_json)


def release(
    id: Id,
    reason: Annotated[str, Option(metavar="TEXT", help="It goes on the ticket.")],
    force: Annotated[bool, Option("--force", help="Also the claim of a machine that is gone.")] = False,
    board: Board = None,
    root: Root = None,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Stop the lane of a ticket or a task, and make that unstarted again. Its worktree is kept."""
    done = _post("release", coordinator, id=id, reason=reason, force=force, board=board, root=root and str(root))
    show(done, f"Released {done['id']}." + f" Its work is kept on {done['branch']}." * bool(done["branch"]), as_json)


def lint(
    ids: Annotated[list[str] | None, Argument(metavar="ID", help="Else those with the ready label.")] = None,
    board: Board = None,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Check tickets for the sections and the length of title that their board asks for."""
    checked: list[Data] = _post("lint", coordinator, ids=ids or [], board=board)
    lines = [f"{each['id']}: {problem}" for each in checked for problem in each["problems"]]
    show(checked, "\n".join(lines) or f"{counted(len(checked), 'ticket')}: ok", as_json)
    if faulty := sum(bool(each["problems"]) for each in checked):
        raise Refusal(f"{faulty} of {counted(len(checked), 'ticket')} with a fault", "edit them in the tracker")


def report(text: Annotated[str, Argument(metavar="TEXT")]) -> None:
    """From inside a lane: say where the work is. It wakes nobody."""
    if local_caller().kind != "lane":
        raise Refusal("only an agent inside a lane reports progress", "see what they report: laneherd watch --all")
    Client().post("/progress", {"text": text[:2000]})


def _post(verb: str, coordinator: str | None, **asked: Any) -> Any:
    from ..lifecycle import arrival, bring_up

    refuse_lanes(local_caller(), f"use laneherd {verb}")
    bring_up(client := Client(coordinator))
    return client.post(f"/tickets/{verb}", arrival(Path.cwd()) | asked)
