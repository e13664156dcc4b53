"""Writes a worktree's launchers and other small files, each only when it has changed."""

import os
import shlex
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

STATE = "laneherd-environment"
"""Where they lie, in the worktree's git directory."""
_LAUNCHER = "#!/bin/sh\n# Written by laneherd.\n"


def stamp(path: Path | str) -> tuple[int, int, int] | None:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def keep(file: Path, text: str, mode: int = 0o644) -> None:
    """Programs that run in the worktree may read it at any time. After a crash it is simply made again."""
    content = os.fsencode(text)
    with suppress(FileNotFoundError):
        if file.is_file() and not file.is_symlink() and file.read_bytes() == content:
            return
    _make_room_for(file)
    draft = file.with_name(f".{os.urandom(4).hex()}")
    draft.write_bytes(content)
    draft.chmod(mode)
    draft.replace(file)


def keep_link(link: Path, target: Path | str) -> None:
    if not (link.is_symlink() and link.readlink() == Path(target)):
        _make_room_for(link)
        (draft := link.with_name(f".{os.urandom(4).hex()}")).symlink_to(target)
        draft.replace(link)


def plain_directory(root: Path, below: Path | str) -> Path:
    """Make it. A lane writes there too, and may have left a link on the way that leads out."""
    for part in Path(below).parts:
        if (root := root / part).is_symlink() or (root.exists() and not root.is_dir()):
            root.unlink()
        root.mkdir(parents=True, exist_ok=True)
    return root


def _make_room_for(file: Path) -> None:
    root = next((parent for parent in reversed(file.parents) if parent.name == STATE), file.parent)
    plain_directory(root, file.parent.relative_to(root)).mkdir(parents=True, exist_ok=True)
    if file.is_dir() and not file.is_symlink():
        shutil.rmtree(file)


def launcher(argv: Sequence[str | Path], script: str | None = None) -> str:
    """Unlike a link, it leaves a program its own location, and no installer can write through it.

    That of a Python `script` is one too, for `python $(which pytest)`.
    """
    line = f'{shlex.join(map(str, argv))} "$@"'
    if script is None:
        return f"{_LAUNCHER}exec {line}\n"
    return f"{_LAUNCHER}'''exec' {line}\n' '''\nimport runpy\nrunpy.run_path({script!a}, run_name='__main__')\n"


def keep_launchers(directory: Path, launchers: Mapping[str, str]) -> None:
    """What the worktree's own commands have installed there stays."""
    for name in {*launchers, *(file.name for file in directory.glob("[!.]*"))}:
        file = directory / name
        with suppress(FileNotFoundError):
            if file.is_symlink() or (file.exists() and not file.is_file()):
                continue
            with file.open("rb") as present:
                if present.read(len(_LAUNCHER)) != _LAUNCHER.encode():
                    continue
        if name in launchers:
            keep(file, launchers[name], 0o755)
        else:
            file.unlink(missing_ok=True)
