"""What a directory holds, while programs may still be at work in it."""

import os
from contextlib import suppress
from pathlib import Path


def contents_under(directory):
    """By file. One that goes meanwhile is left out, as are links."""
    found = {}
    for folder, _, names in os.walk(directory):
        for file in (Path(folder, name) for name in names):
            with suppress(FileNotFoundError):
                if file.is_file() and not file.is_symlink():
                    found[file] = file.read_bytes()
    assert found, f"{directory} has no files"
    return found


def files_holding(text, directory):
    return [file for file, content in contents_under(directory).items() if text.encode() in content]
