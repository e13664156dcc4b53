"""What others do with a worktree's private repository. All of it blocks."""

import os
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from ....core.text import one_line
from .config import local_remotes
from .files import OBJECT_ID, PrivateFiles, read_plain, refs_in
from .lending import borrowed, lend
from .taking_back import take_back, take_objects

_KEPT = "refs/laneherd/kept"


@dataclass(frozen=True)
class PrivateRepository(PrivateFiles):
    is_mounted: bool = True
    """The sandbox shows it in the real one's place. If not, the `git` on the PATH leads there."""

    @property
    def borrowed(self) -> dict[Path, Path]:
        return borrowed(self)

    @property
    def local_remotes(self) -> list[Path]:
        """As of the latest `lend`."""
        return [self.shared.git.parent / url for url in local_remotes(read_plain(self.state / "config"))]

    def lend(self) -> None:
        """Before a program starts."""
        with self.agreement() as agreed:
            take_back(self, agreed)
            lend(self, agreed)

    def take_back(self) -> None:
        """After a program has ended, and before the worktree is judged. Nothing happens to one that was never lent."""
        if self.path.is_dir():
            with self.agreement() as agreed:
                take_back(self, agreed)

    def unsaved(self) -> str | None:
        """What exists only here. Each such commit gets a ref in the real repository, so that it lasts."""
        if not self.path.is_dir():
            return None
        with self.agreement() as agreed:
            take_back(self, agreed)
            if not (own := self._own_commits(agreed.branch)):
                return None
            take_objects(self, agreed)
        left: list[str] = []
        for commit, what in own.items():
            beyond = self.git.run_blocking("rev-list", "-1", commit, "--not", "--branches", "--remotes", ok=None)
            if beyond.returncode or beyond.stdout:
                self.git.run_blocking("update-ref", f"{_KEPT}/{commit}", commit, ok=None)
                left.append(f"{what} at {commit[:12]}")
        return f"its agent has left {one_line(', '.join(left), 500)}" if left else None

    def _own_commits(self, branch: str | None) -> dict[str, str]:
        """The stashes, and the tips of the branches that a lane has made."""
        refs, lent = self.refs(), {*refs_in(read_plain(self.state / "refs")), f"refs/heads/{branch}"}
        entries = (line.split(" ")[1:2] for line in read_plain(self.path / "logs/refs/stash").split("\n"))
        stashes = [refs["refs/stash"], *chain(*entries)] if "refs/stash" in refs else []
        found = {id: "a stash" for id in stashes if OBJECT_ID.fullmatch(id)}
        made = {ref: id for ref, id in refs.items() if ref.startswith("refs/heads/") and ref not in lent}
        return found | {id: f"the branch {ref.removeprefix('refs/heads/')}" for ref, id in made.items()}

    def put(self, name: str, text: str) -> Path:
        """Write a file in the worktree's git directory, and return the path that it has in the sandbox."""
        self.write(self.own / name, text)
        return (self.real if self.is_mounted else self.own) / name

    def get(self, name: str) -> bytes:
        return os.fsencode(read_plain(self.own / name))
