"""Where the skills and hooks are installed, for a project or a user, and what was done to each file."""

from collections.abc import Generator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ....core.errors import Refusal

Action = Literal["created", "updated", "unchanged", "removed", "kept"]


@dataclass(frozen=True)
class KitScope:
    """One project, or with no `root` the user's own directories, which leaves every repository untouched."""

    root: Path | None
    env: Mapping[str, str]

    @property
    def top(self) -> Path:
        return self.root or Path(self.env.get("HOME") or Path.home())

    @property
    def flag(self) -> str:
        """What follows a command to name this scope."""
        return "" if self.root else " --global"

    @property
    def claude(self) -> Path:
        moved = None if self.root else self.env.get("CLAUDE_CONFIG_DIR")
        return Path(moved) if moved else self.top / ".claude"


@dataclass(frozen=True)
class FileAction:
    path: Path
    action: Action
    note: str = ""
    """Why a file was kept, and what the user can do about it."""


@contextmanager
def refusing_os_errors() -> Generator[None]:
    try:
        yield
    except OSError as error:
        path = error.filename2 or error.filename
        raise Refusal(f"cannot keep files at {path}: {error.strerror}", "put that right, and try again") from None
