"""What laneherd asks of a program that shows panes. Every method blocks, and refuses if it cannot be reached."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from ..system.home import Home


@dataclass(frozen=True)
class DetectedAgent:
    """An agent that the terminal has recognised in one of its panes."""

    pane: str
    kind: str
    directory: Path
    state: Literal["working", "blocked", "idle"] | None
    session: str | None = None


class Terminal(Protocol):
    def __init__(self, home: Home, env: Mapping[str, str]) -> None: ...

    def open(self, title: str, directory: Path, argv: Sequence[str] = (), agent: str | None = None) -> str:
        """The id of a new pane with a shell, or with `argv`. `agent` is the kind that will be seen in it.

        It takes nobody's focus, and an id never comes to mean another pane.
        """
        ...

    def id_of(self, written: str) -> str:
        """A person may know a pane by another name that the terminal shows for it, such as herdr's w1:p2."""
        ...

    def exists(self, pane: str) -> bool: ...

    def close(self, pane: str) -> None:
        """Also one that is closed already."""

    def set_title(self, pane: str, title: str) -> None: ...

    def read(self, pane: str, lines: int = 80) -> str:
        """Its last lines, as plain text."""
        ...

    def run(self, pane: str, command: str) -> None:
        """Type it, and press Enter."""

    def press(self, pane: str, keys: Sequence[str]) -> None:
        """Such as `enter`, `esc`, `up`, `ctrl+c`, `shift+tab` or one character."""

    def attach_command(self, pane: str) -> list[str]:
        """What a person runs to be at the pane."""
        ...

    def agents(self) -> list[DetectedAgent]: ...
