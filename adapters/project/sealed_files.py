"""Writing a file that laneherd generates, in a place where a person may have one of their own."""

import os
from pathlib import Path
from typing import Literal

from ...core.documents.seals import SealState, seal_state_of
from ...core.errors import Refusal
from ..process.disk import write_atomically
from .kit.scope import refusing_os_errors

Written = Literal["created", "updated", "unchanged"]


def seal_state(file: Path) -> SealState:
    """A link is someone's own doing, wherever it leads."""
    with refusing_os_errors():
        if file.is_symlink() or (file.exists() and not file.is_file()):
            return "edited"
        return seal_state_of(file.read_text("utf-8", "replace") if file.exists() else None)


def write_sealed(file: Path, text: str, otherwise: str) -> Written:
    """`otherwise` is the way out when the file is not laneherd's to replace."""
    if seal_state(file) == "edited":
        raise Refusal(f"{file} is not as laneherd wrote it, and is left alone", otherwise)
    with refusing_os_errors():
        existed = os.path.lexists(file)
        if existed and file.read_text("utf-8", "replace") == text:
            return "unchanged"
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, text, 0o644)
    return "updated" if existed else "created"
