"""Refuses a change of the set-up while a board or a run depends on it."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

from ...adapters.system.home import Home
from ...core.errors import Refusal
from ...journal.db.database import Journal
from ...journal.records.runs import LIVE


def refuse_while_under_way(boards: Sequence[str], runs: Sequence[str], first: str = "") -> None:
    """They would go on without their commands and their approval policy. `first` begins the way out."""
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


def refuse_while_own_journal_is_busy(home: Home) -> None:
    """A shared journal begins empty, and nothing would go on with that work."""
    boards, runs = resumed_at_next_up(home, None)
    if busy := [*(f"the board {name}" for name in boards), *(f"the run {id}" for id in runs)]:
        raise Refusal(
            f"{busy[0]} is under way in this machine's own journal",
            "take the shared section out of your config until that has ended, or is stopped",
        )


def resumed_at_next_up(home: Home, project: str | None) -> tuple[list[str], list[str]]:
    """The boards, and the runs beside them, of one project or of all. It is for when the engine is down."""
    if not (home.path.is_dir() and home.journal.exists()):
        return [], []
    own: dict[str, Any] = {"project": project} if project else {}
    # Only an engine migrates: an older one may be starting on it. So it is asked only what every version has.
    with closing(Journal(home.journal, migrate=False)) as journal, journal.read() as tx:
        if journal.version is None:
            return [], []
        boards = tx.boards.values("name path", state="running", **own)
        runs = tx.runs.values("id work", state=LIVE, archived=False, **own)
        return (
            sorted(name for name, path in boards if path),
            sorted(run for run, work in runs if not work or tx.works.values("outside", id=work) != [(None,)]),
        )
