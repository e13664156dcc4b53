"""Which laneherd this is."""

import os
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from zlib import crc32

_PACKAGE = Path(__file__).parents[2]


def release() -> str:
    """The version and a digest of the installed code, since installs from a clone share one version."""
    digest = 0
    for top in sorted(_PACKAGE.glob("*/__init__.py")):
        for path in _sources(str(top.parent)):
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                digest = crc32(file.read(), digest)
    return f"{version('laneherd')}+{digest:08x}"


def _sources(folder: str) -> Iterator[str]:
    """Each command that calls the engine reads them, and with pathlib that takes more than twice as long."""
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        # An editor's lock, such as .#app.py, is a link to nothing.
        if entry.name.endswith(".py") and entry.is_file():
            yield entry.path
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _sources(entry.path)
