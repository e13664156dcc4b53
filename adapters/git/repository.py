"""The repository around a directory, found without starting git. For hooks and requests, which have milliseconds."""

import os
from pathlib import Path
from typing import NamedTuple


class Repository(NamedTuple):
    root: Path
    """Of the worktree that the directory is in."""
    git: Path
    """The directory that all its worktrees share."""

    @property
    def stored_id(self) -> str | None:
        file = self.git / "laneherd-id"
        return file.read_text().strip() if file.exists() else None

    @property
    def is_registered(self) -> bool:
        return self.stored_id is not None

    @property
    def linked_worktrees(self) -> list[Path]:
        return [(file.parent / _line(file)).resolve().parent for file in self.git.glob("worktrees/*/gitdir")]

    @property
    def uses_laneherd(self) -> bool:
        return self.is_registered or (self.root / ".laneherd").is_dir()


def repository_at(directory: Path) -> Repository | None:
    for root in (directory := directory.resolve(), *directory.parents):
        git = git_directory(root)
        if (git / "commondir").is_file():
            git /= _line(git / "commondir")
        if (git / "HEAD").exists():
            return Repository(root, git.resolve())
    return None


def git_directory(root: Path) -> Path:
    """The worktree's own, which for a linked one is not the shared directory."""
    git = root / ".git"
    return (root / _line(git).removeprefix("gitdir: ")).resolve() if git.is_file() else git


def _line(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).rstrip("\r\n")
