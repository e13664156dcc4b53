"""tracker add, brief, launch, release, lint and report."""

from typing import Annotated, Any

from typer import Argument, Context, Option, Typer

from ....core.errors import Refusal
from ....core.inbox.callers import refuse_lanes
from ....core.text import counted
from ..client import Client
from ..current_checkout import require_checkout
from ..options import Root, usage_of
from ..output import Data, show

tracker = Typer(help="Run a tracker's tickets as a board.")

Id = Annotated[str, Argument(metavar="ID", help="A ticket's key, or a task's id.")]
Board = Annotated[str | None, Option(metavar="NAME", help="Its tracker board, if that is not clear.")]
Status = Annotated[str | None, Option(metavar="STATUS", help="The status that a ticket gets at this stage.")]


@tracker.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def add(
    context: Context,
    kind: Annotated[str, Argument(metavar="TRACKER", help="jira, linear or github-issues.")],
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="The board's name; by default the tracker's.")
    ] = None,
    root: Annotated[str | None, Option(metavar="KEY", help="Take the tickets under this parent ticket.")] = None,
    ready_label: Annotated[str, Option(metavar="LABEL", help="Take only tickets with this label.")] = "ready",
    trust: Annotated[
        str | None, Option(metavar="all|A,B", help="The authors whose tickets and comments agents may read.")
    ] = None,
    started: Status = None,
    published: Status = None,
    merged: Status = None,
    released: Status = None,
) -> None:
    """Write a tracker board's file. The keys of its source recipe are flags, such as --site and --jql."""
    from ....core.sources.source_format import source_name
    from ....engine.setup.source_drafts import draft_board, new_board_file, write_draft
    from ...setup.questions import board_keys, kind_of
    from .source import show_draft

    checkout = require_checkout()
    statuses = {"started": started, "published": published, "merged": merged, "released": released}
    with usage_of():
        file = new_board_file(checkout, name := source_name(name or kind_of(kind)))
        keys = board_keys(kind_of(kind), context.args, root, ready_label, trust)
        text, secrets = draft_board(kind_of(kind), keys, statuses)
    write_draft(file, text)
    show_draft(name, checkout.name_of(file), text, secrets, f"laneherd start {name} --dry-run")


def brief(client: Client, id: Id, board: Board = None, root: Root = None) -> None:
    """Print what the agent of a ticket or a task would be told. Nothing is claimed."""
    found = _post(client, "brief", id=id, board=board, root=root and str(root))
    show(found, found["brief"])


def launch(
    client: Client,
    id: Id,
    profile: Annotated[str | None, Option(metavar="NAME", help="The profile for its agent.")] = None,
    when_unblocked: Annotated[
        bool, Option("--when-unblocked", help="Wait for its blockers and for a free lane.")
    ] = False,
    over_cap: Annotated[
        str | None, Option(metavar="REASON", help="Start it even if lanes.max is reached, for this reason.")
    ] = None,
    board: Board = None,
    root: Root = None,
) -> None:
    """Start one ticket or task, with or without the ready label."""
    how = {"profile": profile, "when_unblocked": when_unblocked, "over_cap": over_cap}
    done = _post(client, "launch", id=id, board=board, root=root and str(root), **how)
    when = f", and waits for {done['waits']}" if done["waits"] else ""
    show(done, f"{done['work']} is launched on the board {done['board']}{when}.\nNext: laneherd status")


def release(
    client: Client,
    id: Id,
    reason: Annotated[str, Option(metavar="TEXT", help="Why; this is written on the ticket.")],
    force: Annotated[bool, Option("--force", help="Also remove another machine's claim on it.")] = False,
    board: Board = None,
    root: Root = None,
) -> None:
    """Stop the lane of a ticket or a task, and mark that as not started. Its worktree is kept."""
    done = _post(client, "release", id=id, reason=reason, force=force, board=board, root=root and str(root))
    kept = f" Its work is kept on {done['branch']}." if done["branch"] else ""
    show(done, f"Released {done['id']}.{kept}")


def lint(
    client: Client,
    ids: Annotated[
        list[str] | None, Argument(metavar="ID", help="By default all tickets with the ready label.")
    ] = None,
    board: Board = None,
) -> None:
    """Check tickets for the sections and the length of title that their board asks for."""
    checked: list[Data] = _post(client, "lint", ids=ids or [], board=board)
    lines = [f"{each['id']}: {problem}" for each in checked for problem in each["problems"]]
    show(checked, "\n".join(lines) or f"{counted(len(checked), 'ticket')}: ok")
    if faulty := sum(bool(each["problems"]) for each in checked):
        raise Refusal(f"{faulty} of {counted(len(checked), 'ticket')} with a fault", "edit them in the tracker")


def report(text: Annotated[str, Argument(metavar="TEXT", help="What is done, and what comes next.")]) -> None:
    """From inside a lane: report progress. It wakes nobody."""
    if (client := Client()).caller.kind != "lane":
        raise Refusal("only an agent inside a lane reports progress", "see what they report: laneherd watch --all")
    client.post("/progress", {"text": text[:2000]})


def _post(client: Client, verb: str, **asked: object) -> Any:
    refuse_lanes(client.caller, f"use laneherd {verb}")
    client.bring_up()
    return client.post_with_env(f"/tickets/{verb}", **asked)
