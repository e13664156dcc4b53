"""plans and board."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from ....core.text import counted
from ..client import Client
from ..event_loop import run_async
from ..output import show
from .options import As, Json, Root

Board = Annotated[str | None, Argument(metavar="BOARD", help="A board or a plan, by its file or its name.")]


def plans(
    board: Board = None,
    lane: Annotated[str | None, Option(metavar="NAME", help="Only this lane.")] = None,
    once: Annotated[bool, Option("--once", help="Print one frame, as happens without a terminal.")] = False,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Watch the lanes and their plans live, and decide what waits for you."""
    from ...terminal.frames import Feed

    feed = Feed(Client(coordinator), Path.cwd(), board, lane)
    frame = run_async(feed.first())
    if as_json:
        show(frame.data(), "", as_json)
    elif once or not (sys.stdout.isatty() and sys.stdin.isatty()):
        from ...terminal.lines import print_frame

        print_frame(frame)
    else:
        from ...terminal.app import PlansApp

        PlansApp(feed, frame).run()


def board(
    board: Board = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write one page of plans and tasks; no engine.")] = None,
    root: Root = None,
    public: Annotated[bool, Option("--public", help="Print a link through dashboard.url, for a phone.")] = False,
    sign_out: Annotated[bool, Option("--sign-out", help="Sign every browser out.")] = False,
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Open the dashboard in a browser, with a link that signs it in once."""
    if sum([out is not None, public, sign_out]) > 1 or (root and not out):
        raise BadParameter("--out, --public and --sign-out go alone, and --root goes with --out")
    if out:
        from ...web.snapshot import write_snapshot

        run_async(write_snapshot(out, Path.cwd(), board, root))
        show({"file": str(out.resolve())}, f"Wrote {out}.", as_json)
        return
    import webbrowser

    from ..lifecycle import arrival, bring_up

    bring_up(client := Client(coordinator))
    if sign_out:
        count = client.post("/browsers/sign-out")
        show({"browsers": count}, f"Signed out {counted(count, 'browser')}.", as_json)
        return
    client.post("/projects", arrival(Path.cwd()))
    link = client.post("/browsers", {"directory": str(Path.cwd()), "board": board, "public": public})
    show(link, f"This link signs one browser in, within ten minutes:\n{link['url']}", as_json)
    if sys.stdout.isatty() and not (as_json or public):
        webbrowser.open(link["url"])
