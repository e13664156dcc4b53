"""Which started board a caller means, for commands that need no engine."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from ...adapters.system.home import Home
from ...core.errors import Refusal
from ...journal.db.conditions import other_than
from ...journal.db.database import Journal


class StartedBoard(NamedTuple):
    name: str
    path: str
    state: str


def started_boards(home: Home, project: str | None) -> list[StartedBoard]:
    """From this machine's own journal, which is asked only what its version has."""
    if not (project and home.path.is_dir() and home.journal.exists()):
        return []
    with closing(Journal(home.journal, migrate=False)) as journal, journal.read() as tx:
        # The queue's boards have no file. They came with version 6.
        with_files = {"kind": other_than("queue")} if int(journal.version or 0) >= 6 else {}
        rows = tx.boards.values("name path state", project=project, **with_files) if journal.version else []
    return [StartedBoard(name, path, state) for name, path, state in rows if path]


def started_path(boards: Sequence[StartedBoard], directory: Path, wanted: str | None) -> str | None:
    """As `start` chooses: the one that is unfinished, or the one of that name unless a file has it."""
    if wanted is not None:
        named = [] if (directory / wanted).is_file() else [board.path for board in boards if board.name == wanted]
        return next(iter(named), None)
    unfinished = [board.path for board in boards if board.state != "done"]
    if len(unfinished) > 1:
        raise Refusal(
            f"several boards are unfinished: {', '.join(unfinished)}", "name one: laneherd board PATH --out FILE"
        )
    return next(iter(unfinished), None)
