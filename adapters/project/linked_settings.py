"""Finds the files of a repository that its settings are symbolic links to."""

import os
from collections.abc import Iterator
from pathlib import Path

_SETTINGS = (".mcp.json", ".laneherd", ".laneherd/*", ".laneherd/*/*", ".laneherd/*/*/*")
_MAX_LINKS = 40
"""The system follows no more either."""


def linked_settings(root: Path) -> dict[str, list[str]]:
    """For each link among the settings, the paths inside the repository that decide what is read through it."""
    root = root.resolve()
    # A glob without a wildcard passes over a link whose target is yet to be written.
    files = (file for pattern in _SETTINGS for file in (root.glob(pattern) if "*" in pattern else [root / pattern]))
    return {
        link.relative_to(root).as_posix(): [
            each.relative_to(root).as_posix() for each in _way_to(link, _MAX_LINKS) if root in each.parents
        ]
        for link in files
        if link.is_symlink()
    }


def _way_to(path: Path, links_left: int) -> Iterator[Path]:
    """Every link on the way, and then its end."""
    link = next((each for each in (*reversed(path.parents), path) if each.is_symlink()), None)
    yield Path(os.path.normpath(link or path))
    if link and links_left:
        yield from _way_to(link.parent / link.readlink() / path.relative_to(link), links_left - 1)
