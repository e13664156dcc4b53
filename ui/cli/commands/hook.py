"""hook and handover."""

import os
import sys
import time
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter

from ....core.errors import NoRepository, Refusal
from ....core.inbox.callers import refuse_lanes
from ....core.text import one_line, plain
from ...hooks import HOOKS, run_hook
from ..caller import local_caller
from ..output import show
from .options import As, Json

_MAX_NOTE = 100_000


def hook(
    name: Annotated[str, Argument(metavar="NAME", help=f"One of {', '.join(HOOKS)}.", autocompletion=lambda: [*HOOKS])],
) -> None:
    """Run one of a coordinator's hooks. Claude Code calls this, with the event as JSON on standard input."""
    if name not in HOOKS:
        # Claude Code takes the exit code of wrong usage for a veto.
        raise Refusal(f'there is no hook "{one_line(name, 60)}"', f"name one of {', '.join(HOOKS)}")
    if sys.stdin.isatty():
        raise Refusal("a hook reads its event from standard input", "have Claude Code call it: laneherd init --hooks")
    run_hook(name)


def handover(
    note: Annotated[
        str, Argument(metavar="NOTE", help="What the next chat must know and status cannot tell; - reads it.")
    ] = "",
    coordinator: As = None,
    as_json: Json = False,
) -> None:
    """Write a coordinator's note, with the state of the board, for a fresh chat."""
    from ....adapters.system.coordinators import Coordinator, Coordinators
    from ....adapters.system.home import Home
    from ....core.coordinator.guards import HOW_TO_WATCH
    from ...hooks.chat import SESSION, CoordinatorChat, named
    from ...hooks.session import STATE_HEADING, state_of

    refuse_lanes(local_caller(coordinator), "hand over for a coordinator")
    note = sys.stdin.buffer.read(4 * _MAX_NOTE + 4).decode("utf-8-sig", "replace") if note == "-" else note
    if len(note) > _MAX_NOTE:
        raise BadParameter(f"it is longer than {_MAX_NOTE:,} characters", param_hint="NOTE")
    coordinators, session = Coordinators(Home.current()), os.environ.get(SESSION, "")
    chat = CoordinatorChat.of({"session_id": session})
    name, directory = coordinator or chat.name, _project_directory(chat.directory, chat.coordinates)
    lines = [
        f"# Hand-over{f' of {one_line(name, 60)}' if name else ''}, {time.strftime('%Y-%m-%d %H:%M')}",
        f"The project is {directory}. For your duties, run: laneherd skill orchestrate",
        f"To go on, {named(HOW_TO_WATCH, name)}.",
        "## Note",
        plain(note).strip() or "None was given.",
        STATE_HEADING,
        "\n".join(state_of(directory)),
    ]
    file = coordinators.leave_note(directory, name, "\n\n".join(lines) + "\n")
    if session:
        coordinators.record(session, Coordinator(str(directory), name, relieved=True))
    prompt, watched = f"Take over as laneherd's coordinator. The note is in {file}", coordinators.is_watched(directory)
    told = [
        f"Wrote {file}",
        *["A watch still runs. If it is this chat's, end it."] * watched,
        f"Next: open a fresh chat in {directory} (in Claude Code: /clear), and tell it:\n  {prompt}",
    ]
    show({"file": str(file), "prompt": prompt, "watched": watched}, "\n".join(told), as_json)


def _project_directory(directory: Path, coordinates: bool) -> Path:
    from ....adapters.git.repository import repository_at

    if repository := repository_at(directory):
        return repository.root
    if not coordinates:
        raise NoRepository(directory)
    return directory
