"""The chat that a hook or a command is called from."""

import os
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self

from ...adapters.git.repository import repository_at
from ...adapters.system.coordinators import Coordinators
from ...adapters.system.home import Home

SESSION = "CLAUDE_CODE_SESSION_ID"


class CoordinatorChat(NamedTuple):
    directory: Path
    """For a coordinator its project's, wherever it has gone since."""
    coordinates: bool
    name: str | None

    @classmethod
    def of(cls, event: dict[str, Any]) -> Self:
        name = os.environ.get("LANEHERD_COORDINATOR") or None
        if known := Coordinators(Home.current()).of(event.get("session_id") or ""):
            return cls(Path(known.directory), not known.relieved, known.name or name)
        chat = cls(Path(event.get("cwd") or Path.cwd()), False, None)
        return cls(chat.directory, True, name) if name and chat.is_in_a_project else chat

    @property
    def is_in_a_project(self) -> bool:
        repository = repository_at(self.directory)
        return repository is not None and repository.is_registered


def register_chat(name: str | None, began: float | None = None) -> None:
    """The chat that runs this command, if one does, coordinates from now on. No command fails for want of that."""
    from ..cli.caller import local_caller

    if (session := os.environ.get(SESSION)) and local_caller().kind != "lane":
        name = name or os.environ.get("LANEHERD_COORDINATOR")
        try:
            Coordinators(Home.current()).register(session, Path.cwd(), name, began)
        except OSError as error:
            print(f"warning: the hooks will not know that this chat coordinates: {error}", file=sys.stderr)


def has_handed_over() -> bool:
    """The chat that runs this command, if one does."""
    known = Coordinators(Home.current()).of(session) if (session := os.environ.get(SESSION)) else None
    return known is not None and known.relieved


def register_after(arguments: Sequence[str], began: float | None = None) -> None:
    """A chat that sets lanes going, or acts under a coordinator's name, is one. `watch` sees to that as it begins."""
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--as=") else [word])]
    if not words or words[0] in ("handover", "watch") or {"-h", "--help", "--dry-run"} & set(words):
        return
    name = next((value for option, value in pairwise(words) if option == "--as"), None)
    if name or words[0] in ("start", "launch"):
        register_chat(name, began)
