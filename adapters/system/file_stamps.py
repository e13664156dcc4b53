"""Tells, with a `stat` for each, that files and folders are as they were."""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

COARSEST = 2
"""In seconds. A file system may give the same time to two changes that are closer than this."""

Stamp = tuple[int, int] | None


def stamp(file: Path | str) -> Stamp:
    try:
        status = os.stat(file)  # noqa: PTH116 - making a Path takes longer than the call
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ino


@dataclass(frozen=True)
class FileStamps:
    """A folder's stamp changes when something in it is made, removed or replaced."""

    stamps: dict[str, Stamp]
    is_settled: bool

    @classmethod
    def of(cls, files: Iterable[Path]) -> Self:
        """To be taken before the files are read."""
        now, stamps = time.time(), {str(file): stamp(file) for file in files}
        # One that is missing cannot appear without a change to its folder.
        stamps = {file: each for file, each in stamps.items() if each or str(Path(file).parent) not in stamps}
        return cls(stamps, all(abs(now - each[0] / 1e9) > COARSEST for each in stamps.values() if each))

    def __or__(self, other: Self) -> Self:
        return type(self)(self.stamps | other.stamps, self.is_settled and other.is_settled)

    def are_unchanged(self) -> bool:
        return self.is_settled and all(stamp(file) == before for file, before in self.stamps.items())
