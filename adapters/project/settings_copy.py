"""A copy of the settings that a project's scheduling host goes by, so that all its lanes keep the same rules."""

import shutil
from base64 import b64decode, b64encode
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from .files import MAX_BYTES

USERS, PROJECTS = "user", ".laneherd"
_OF_BOTH = ("config.y*ml", "agents/[!.]*.md")
_PATTERNS = {
    USERS: _OF_BOTH,
    PROJECTS: (*_OF_BOTH, *(f"{name}/[!.]*.y*ml" for name in ("pipelines", "sources", "boards"))),
}
_KEPT = 10
"""A step may still be reading an earlier one."""


def settings_files(users: Path, projects: Path) -> dict[str, Path]:
    """By their names in a copy."""
    return {
        f"{name}/{file.relative_to(folder).as_posix()}": file
        for name, folder in ((USERS, users), (PROJECTS, projects))
        for pattern in _PATTERNS[name]
        for file in sorted(folder.glob(pattern))
        if file.is_file()
    }


def settings_folders(users: Path, projects: Path) -> set[Path]:
    """In which such files may appear."""
    folders = {USERS: users, PROJECTS: projects}
    return {(folders[name] / pattern).parent for name, patterns in _PATTERNS.items() for pattern in patterns}


def packed(files: Mapping[str, Path]) -> dict[str, str]:
    """A file that is too large stays so, and is refused by whoever reads it."""
    return {name: b64encode(file.read_bytes()[: MAX_BYTES + 1]).decode() for name, file in files.items()}


def unpack(files: Mapping[str, str], directory: Path) -> None:
    """It appears whole or not at all."""
    directory.parent.mkdir(exist_ok=True)
    for old in sorted(directory.parent.iterdir(), key=lambda each: each.stat().st_mtime)[:-_KEPT]:
        shutil.rmtree(old, ignore_errors=True)
    draft = Path(mkdtemp(dir=directory.parent))
    (draft / PROJECTS).mkdir()
    for name, content in files.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).write_bytes(b64decode(content))
    # Another thread may have been quicker.
    with suppress(OSError):
        draft.rename(directory)
    shutil.rmtree(draft, ignore_errors=True)
