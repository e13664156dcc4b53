"""What `init` asks in a terminal."""

import os

from typer import confirm

from ...core.tickets.tracker_board import KINDS
from ..cli.commands.options import ask_in_terminal
from .source_drafts import answered, draft, recipe_named
from .tracker_drafts import kind_of


def ask_for_tracker() -> tuple[dict[str, str], str | None]:
    """The source's text by its path, and what to do with it next."""
    question, fault = f"Follow a tracker, to be told of new and changed tickets? {', '.join(KINDS)} or no", ""
    while (answer := ask_in_terminal(fault + question, "no").strip()).lower() not in ("no", "n", ""):
        try:
            kind = kind_of(answer)
            given = answered(recipe_named(kind), {}, ask_in_terminal)
            text, filled = draft({"name": kind, "recipe": kind, "with": given})
        except ValueError as error:
            fault = f"{error}\n"
            continue
        exports = "".join(f"export {name}, " for name in filled.secrets if not os.environ.get(name))
        return {f"sources/{kind}.yaml": text}, f"To see its tickets, {exports}run: laneherd source try {kind}"
    return {}, None


def ask_for_hooks(file: str) -> bool:
    return confirm(
        "A coordinator in Claude Code can have hooks that restore the board after a compaction, keep it watching and\n"
        f"refuse disguised git commands, and a status line. Add them to {file}?",
        err=True,
    )
