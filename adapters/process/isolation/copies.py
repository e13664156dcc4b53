"""Copying the owner's untracked files into a worktree, so that nothing in them leads back."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from .checkouts import Checkouts, TrackedFiles
from .installs import installs_of_project
from .interpreters import interpreter_at
from .overlay import make_overlay

_MAX_TEXT = 1_000_000


def copy_into(worktree: Path, root: Path, names: Sequence[str], env: Mapping[str, str]) -> None:
    """Links, and the paths in text such as a virtual environment's scripts, get the worktree's counterparts."""
    checkouts = Checkouts.around(worktree, root)
    assert checkouts
    copied = TrackedFiles(tuple(names)).paths

    def moves(inside: str) -> bool:
        return inside in copied or inside in checkouts.tracked.paths or os.path.lexists(worktree / inside)

    for name in names:
        source, copy = checkouts.main / name, checkouts.own / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if source.is_symlink():
            copy.symlink_to(_target(checkouts, source, moves, env))
        elif (content := _mentioning(checkouts, source)) is None:
            shutil.copy2(source, copy)
        else:
            copy.touch(source.stat().st_mode & 0o777 | 0o200)
            copy.write_bytes(os.fsencode(checkouts.moved_in(content, moves)))
            shutil.copystat(source, copy)


def _target(checkouts: Checkouts, link: Path, moves: Callable[[str], bool], env: Mapping[str, str]) -> Path:
    target = link.readlink()
    is_environment = (link / "pyvenv.cfg").exists()
    if is_environment and (python := interpreter_at(f"{link.resolve()}/bin/python", checkouts.own, env)):
        return make_overlay(checkouts, python, installs_of_project(checkouts, python, by_name=True).moves)
    inside = checkouts.foreign(str(target))
    return checkouts.own / inside if inside and moves(inside) else target


def _mentioning(checkouts: Checkouts, file: Path) -> str | None:
    """Its text, if that names the main checkout."""
    content = file.read_bytes() if file.stat().st_size <= _MAX_TEXT else b""
    return os.fsdecode(content) if os.fsencode(checkouts.main) in content and b"\0" not in content else None
