"""What git has answered lately, under keys that have all that an answer depends on.

A piece of work asks the same at every stage: about objects, which never change, and about the config.
"""

import os
import re
import time
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from .repository import Repository

T = TypeVar("T")

ID = "[0-9a-f]{40,64}"
SECONDS = 60
"""For what no key has, such as git's own config, which may lie anywhere."""
MAX_ANSWERS = 2000
MAX_BYTES = 2**15
"""Of a command's output."""

_ARE_IDS = re.compile(rf"{ID}(\0{ID})*")
_OF_OBJECTS = re.compile(
    rf"merge-base(\0-[^\0]+)*\0{ID}\0{ID}"
    rf"|diff-tree(\0(-r|-z|--no-renames|--ignore-submodules=none))*\0{ID}\0{ID}"
    rf"|ls-tree(\0-[^\0]+)*\0{ID}"
    rf"|log\0--first-parent(\0-[^\0]+)*\0{ID}\.\.{ID}"
)
"""Other options of diff-tree go by the attributes of the worktree in which they run."""
_SHAPES_THE_HISTORY = ("objects/pack", "shallow", "info/grafts", "refs/replace")
_STEERS_THE_CONFIG = ("GIT_", "HOME", "XDG_CONFIG_HOME", "EMAIL")


class AnswerCache(Generic[T]):
    """Nothing is kept under the key None."""

    def __init__(self, most: int = MAX_ANSWERS) -> None:
        self._most = most
        self._kept: dict[Hashable, tuple[float, T]] = {}

    def get(self, key: Hashable) -> T | None:
        kept = self._kept.get(key)
        return kept[1] if kept and time.monotonic() - kept[0] < SECONDS else None

    def keep(self, key: Hashable, answer: T) -> T:
        if len(self._kept) >= self._most:
            self._kept.clear()
        if key is not None:
            self._kept[key] = time.monotonic(), answer
        return answer


def are_ids(*names: str) -> bool:
    return _ARE_IDS.fullmatch("\0".join(names)) is not None


def is_about_objects(words: Sequence[str]) -> bool:
    """Whether that command only reads objects, and names them by their ids alone."""
    return _OF_OBJECTS.fullmatch("\0".join(words)) is not None


def objects_key(git_directory: Path) -> Hashable:
    """It changes when the repository is made anew at its path, repacked, deepened or grafted."""
    return git_directory, *(_stamp(f"{git_directory}/{name}") for name in _SHAPES_THE_HISTORY)


def config_key(repository: Repository, env: Mapping[str, str]) -> Hashable:
    """The text of the config's files, and the variables that steer it. None where a file includes others."""
    home = env.get("HOME", "")
    files = (
        env.get("GIT_CONFIG_SYSTEM", "/etc/gitconfig"),
        env.get("GIT_CONFIG_GLOBAL", f"{home}/.gitconfig"),
        f"{env.get('XDG_CONFIG_HOME') or f'{home}/.config'}/git/config",
        repository.git / "config",
        repository.own / "config.worktree",
    )
    variables = tuple(sorted(item for item in env.items() if item[0].startswith(_STEERS_THE_CONFIG)))
    texts = tuple(map(_content, files))
    has_includes = any(b"[include" in text.lower() for text in texts) or "include" in repr(variables).lower()
    return None if has_includes else (repository.git, hash(texts), variables)


def _stamp(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.stat(path)  # noqa: PTH116
        return status.st_ino, status.st_ctime_ns
    return None


def _content(file: Path | str) -> bytes:
    with suppress(OSError):
        return Path(file).read_bytes()
    return b""
