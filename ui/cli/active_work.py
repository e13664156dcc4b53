"""Whether work is under way, told with the engine up or down."""

from contextlib import closing

from ...adapters.project.checkout import Checkout
from ...adapters.system.home import Home
from ...core.errors import Refusal
from .client import Client, EngineDown
from .event_loop import run_async


def refuse_while_under_way(checkout: Checkout | None) -> None:
    """It would go on without its commands and its approval policy. With no `checkout`, that of any project counts."""
    try:
        status, first = Client().get("/boards", directory=checkout and checkout.root), ""
        boards = [board["name"] for board in status["boards"] if board["state"] == "running"]
        runs = [run["id"] for run in status["runs"]]
    except EngineDown:
        (boards, runs), first = _in_the_journal(checkout), "laneherd up, then "
    if boards:
        raise Refusal(
            f"the board {boards[0]} runs, and reads what init wrote",
            f"{first}let it end, or: laneherd stop {boards[0]}",
        )
    if runs:
        raise Refusal(
            f"the run {runs[0]} has not ended, and reads what init wrote",
            f"{first}let it end, or: laneherd cancel {runs[0]}",
        )


def refuse_while_own_journal_is_busy() -> None:
    """A shared journal begins empty, and nothing would go on with that work."""
    boards, runs = _in_the_journal(None)
    if busy := [*(f"the board {name}" for name in boards), *(f"the run {id}" for id in runs)]:
        raise Refusal(
            f"{busy[0]} is under way in this machine's own journal",
            "take the shared section out of your config until that has ended, or is stopped",
        )


def _in_the_journal(checkout: Checkout | None) -> tuple[list[str], list[str]]:
    """The boards and the runs beside them that the next `up` resumes."""
    home, id = Home.current(), checkout and run_async(checkout.stored_id())
    if (checkout and not id) or not (home.path.is_dir() and home.journal.exists()):
        return [], []
    from ...journal.db.database import Journal
    from ...journal.records.runs import LIVE

    # An older engine may be starting on it, so it is not migrated, and is asked only what every version has.
    with closing(Journal(home.journal, migrate=False)) as journal, journal.read() as tx:
        if journal.version is None:
            return [], []
        own = {"project": id} if id else {}
        boards = tx.boards.values("name path", state="running", **own)
        runs = tx.runs.values("id work", state=LIVE, archived=False, **own)
        return (
            sorted(name for name, path in boards if path),
            sorted(run for run, work in runs if not work or tx.works.values("outside", id=work) != [(None,)]),
        )
