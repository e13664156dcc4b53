"""start, stop and status, and the two live views: plans and board."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from ....core.errors import Refusal
from ....core.text import counted
from ..caller import start_request
from ..client import Client
from ..event_loop import run_async
from ..options import Budget, Everywhere, Root, Until, limits
from ..output import AS_JSON, Data, board_text, event_text, progress, say_meanwhile, show, status_text, table

Board = Annotated[str | None, Argument(metavar="BOARD", help="A plan or board file, or a board's name.")]
Viewed = Annotated[str | None, Argument(metavar="BOARD", help="A board or a plan, by its file or its name.")]


def start(
    client: Client,
    board: Board = None,
    wait: Annotated[bool, Option("--wait", help="Show progress until the board ends.")] = False,
    night: Annotated[
        bool, Option("--night", help="Wait for nobody, and leave one approval for all that is built.")
    ] = False,
    into: Annotated[
        str | None, Option(metavar="BRANCH", help="Merge work into this branch unasked, then ask once to land it all.")
    ] = None,
    base: Annotated[str | None, Option(metavar="BRANCH", help="Build on this branch, and merge into it.")] = None,
    red_base: Annotated[
        bool, Option("--red-base", help="Start although checks fail on the base branch: the plan is to fix them.")
    ] = False,
    goal: Annotated[str | None, Option(metavar="NAME", help="Run this approved goal of task files.")] = None,
    root: Root = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would run, and start nothing.")] = False,
    budget: Budget = None,
    until: Until = None,
) -> None:
    """Run a plan, a board or a goal, or continue one. Failed work is tried again."""
    wanted = {"board": board, "into": into, "goal": goal, "root": root and str(root), **limits(budget, until)}
    wanted |= {"base": base, "red_base": red_base, "night": night}
    if dry_run:
        announcement = _announce(client, Path.cwd(), wanted)
        show(announcement, f"{_announcement_text(announcement)}\nNothing was started.")
        return
    announcement, started = begin(client, Path.cwd(), wanted)
    if not wait:
        told = "Started. Next: laneherd status, laneherd watch or laneherd inbox"
        rows = announcement["rows"]
        if night:
            told = "Started. In the morning: laneherd recap"
        if all(row["done"] or row["skipped"] for row in rows):
            told = "Everything is merged already." if rows and all(row["done"] for row in rows) else "Nothing is ready."
        show(announcement, told)
        return
    ended = follow(client, started, lambda event: say_meanwhile(event_text(event)))
    show(announcement | ended, board_text(ended))
    if night and ended["merged"]:
        say_meanwhile(f"Once {ended['base']} has passed its last checks, laneherd inbox has the request to merge it.")
    refuse_unfinished(ended)


def stop(client: Client, board: Board = None) -> None:
    """Stop a board: no further step or merge starts. Everything is kept, and `start` continues."""
    stopped = client.post_here("/boards/stop", board=board)
    told = f"Stopped {', '.join(stopped)}. What is under way finishes; laneherd start goes on from there."
    show({"stopped": stopped}, told if stopped else "No board is running here.")


def status(
    client: Client,
    everywhere: Everywhere = False,
    finished: Annotated[bool, Option("--finished", help="Every finished board, not only the latest.")] = False,
) -> None:
    """Show what each lane is doing, or why it waits."""
    data = client.get_here("/boards", everywhere, finished=finished)
    nothing = "No board has been started here, and no run is under way.\nNext: laneherd start PLAN.md"
    show(data, status_text(data) or nothing)


def plans(
    client: Client,
    board: Viewed = None,
    lane: Annotated[str | None, Option(metavar="NAME", help="Only this lane.")] = None,
    once: Annotated[bool, Option("--once", help="Print one frame, as happens without a terminal.")] = False,
) -> None:
    """Watch the lanes and their plans live, and decide what waits for you."""
    from ...terminal.frames import Feed

    feed = Feed(client, Path.cwd(), board, lane)
    frame = run_async(feed.first())
    if AS_JSON.get():
        show(frame.data(), "")
    elif once or not (sys.stdout.isatty() and sys.stdin.isatty()):
        from ...terminal.lines import print_frame

        print_frame(frame)
    else:
        from ...terminal.app import PlansApp

        PlansApp(feed, frame).run()


def board(
    client: Client,
    board: Viewed = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the plans and tasks to one HTML file instead.")
    ] = None,
    root: Root = None,
    public: Annotated[bool, Option("--public", help="Print a link through dashboard.url, for a phone.")] = False,
    sign_out: Annotated[bool, Option("--sign-out", help="Sign every browser out.")] = False,
) -> None:
    """Open the dashboard in a browser. The link signs in one browser, once."""
    if sum([out is not None, public, sign_out]) > 1 or (root and not out):
        raise BadParameter("--out, --public and --sign-out go alone, and --root goes with --out")
    if out:
        from ...web.snapshot import write_snapshot

        run_async(write_snapshot(out, Path.cwd(), board, root))
        show({"file": str(out.resolve())}, f"Wrote {out}.")
        return
    import webbrowser

    client.bring_up()
    if sign_out:
        count = client.post("/browsers/sign-out")
        show({"browsers": count}, f"Signed out {counted(count, 'browser')}.")
        return
    client.post_with_env("/projects")
    link = client.post_here("/browsers", board=board, public=public)
    show(link, f"This link signs one browser in, within ten minutes:\n{link['url']}")
    if sys.stdout.isatty() and not (AS_JSON.get() or public):
        webbrowser.open(link["url"])


def begin(client: Client, directory: Path, wanted: Data) -> tuple[Data, Data]:
    say_meanwhile(_announcement_text(announcement := _announce(client, directory, wanted)))
    started = client.post("/boards/start", start_request(directory) | wanted)
    if started["proof"]:
        say_meanwhile(f"Checking {announcement['base']} before any agent starts. After Ctrl-C the engine goes on.")
        again = "laneherd start --night" if wanted.get("night") else "laneherd start"
        announcement["proof"] = _follow_proof(client, started["proof"], again)
    return announcement, started


def _follow_proof(client: Client, run: str, again: str) -> list[Data]:
    """Returns its findings, if it has passed."""
    told: Data = {"state": "running", "doing": "", "findings": []}
    with progress() as stage:
        while told["state"] == "running":
            shown = len(told["findings"])
            told = client.through_outages(client.get, f"/proofs/{run}", doing=told["doing"], found=shown)
            stage(told["doing"])
            for finding in (each for each in told["findings"][shown:] if each["level"] == "ok"):
                say_meanwhile(f"  {finding['topic']}: {finding['text']}")
    if told["state"] == "passed":
        return told["findings"]
    waits = f" Meanwhile the board waits, with request {told['request']}." if told["request"] else ""
    raise Refusal(told["cause"], f"put that right, and run {again} again.{waits}")


def _announce(client: Client, directory: Path, wanted: Data) -> Data:
    client.bring_up()
    return client.post("/boards/announce", start_request(directory) | wanted)


def follow(client: Client, started: Data, on_event: Callable[[Data], None]) -> Data:
    """Returns the board once it is no longer running."""
    seq = started["seq"]
    while True:
        told = client.through_outages(client.get, f"/boards/{started['id']}/progress", after=seq)
        for event in told["events"]:
            on_event(event)
            seq = event["seq"]
        if told["board"]["state"] != "running":
            return told["board"]


def refuse_unfinished(board: Data) -> None:
    if board["state"] not in ("done", "unmerged"):
        how = "was stopped" if board["state"] == "stopped" else "cannot go on"
        raise Refusal(
            f"{board['name']} {how}, with {board['merged']} of {board['total']} merged",
            f"laneherd start {board['path']}",
        )


def _announcement_text(announcement: Data) -> str:
    def when(row: Data) -> str:
        if row["done"] or row["skipped"]:
            return "done already" if row["done"] else f"not taken: {row['skipped']}"
        if row["after"]:
            return f"after {', '.join(row['after'])}"
        return "ready" if row["ticket"] else ""

    sections = {"Will run": "runs", "Will push": "pushes", "Will wait for a person": "asks"}
    sections |= {"Tonight": "night"} if announcement["night"] else {}
    if announcement["rows"] and all(row["done"] for row in announcement["rows"]):
        sections = {}
    return "\n".join(
        [
            f"Board {announcement['name']} ({announcement['path']}), into {announcement['base']}:",
            table([[row["lane"], row["work"], when(row)] for row in announcement["rows"]]),
            *(f"  {line}" for line in announcement["read"]),
            *(f"{title}:\n" + "\n".join(f"  {line}" for line in announcement[key]) for title, key in sections.items()),
        ]
    )
