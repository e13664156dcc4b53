"""Variables that point into another checkout, or at build output that checkouts would share."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from .checkouts import Checkouts
from .generated_files import STATE
from .redirect import is_third_party

_CODE = {
    *("PYTHONPATH", "MYPYPATH", "NODE_PATH", "CLASSPATH", "PERL5LIB", "RUBYLIB", "LUA_PATH", "GOWORK", "GOBIN"),
    *("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "PKG_CONFIG_PATH", "BUNDLE_GEMFILE"),
    *("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "MIX_BUILD_ROOT", "MIX_BUILD_PATH"),
}
"""They say where the project's code is found or built. What is untracked there was made from the owner's files."""
_SHARED_BUILDS = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR")
_TARGET = re.compile(r"""^\s*(?:build\.)?target-dir\s*=\s*["'](.+?)["']""", re.MULTILINE)
_OF_THE_USER = re.compile(r"PATH|HOME|SHELL|TMPDIR|ZDOTDIR|CODEX_HOME|CLAUDE_CONFIG_DIR|(LANEHERD|GIT|XDG|DIRENV)_.*")
"""A home directory can be a repository too."""


def moved_variables(checkouts: Checkouts, env: Mapping[str, str], given: Collection[str]) -> dict[str, str]:
    """An untracked file that the worktree lacks, such as a key or a cache, is still found where it is."""
    moved = dict(env)
    for name, value in env.items():
        if "/" in value and not _OF_THE_USER.fullmatch(name) and (name in _CODE or name not in given):
            moved[name] = _moved(checkouts, value, is_code=name in _CODE)
    # Cargo tells fresh output by times alone, and would run the tests that it built for another checkout.
    shared = [name for name in _SHARED_BUILDS if _is_shared(checkouts, moved.get(name, ""))]
    if not any(name in env for name in _SHARED_BUILDS[:2]) and _has_target_in_config(checkouts, env):
        shared.append("CARGO_TARGET_DIR")
    return moved | {name: str(checkouts.state / "cargo") for name in shared}


def _moved(checkouts: Checkouts, value: str, is_code: bool) -> str:
    def moves(inside: str) -> bool:
        if inside in checkouts.tracked.paths or os.path.lexists(checkouts.own / inside):
            return True
        return is_code and not is_third_party(str(checkouts.main), inside, str(checkouts.own))

    def whole(entry: str) -> str:
        """It may have spaces, or get there through a link."""
        inside = checkouts.foreign(entry)
        return str(checkouts.own / inside) if inside and os.path.lexists(entry) and moves(inside) else entry

    entries = [whole(entry) for entry in value.split(os.pathsep) if not entry.endswith(f"/{STATE}/site")]
    return checkouts.moved_in(os.pathsep.join(entries), moves)


def _is_shared(checkouts: Checkouts, directory: str) -> bool:
    leaves = not Path(os.path.normpath(checkouts.own / directory)).is_relative_to(checkouts.own)
    return leaves and "{workspace-" not in directory


def _has_target_in_config(checkouts: Checkouts, env: Mapping[str, str]) -> bool:
    """A relative one starts beside the folder that holds the config."""
    home = Path(env.get("CARGO_HOME") or Path(env.get("HOME", "/"), ".cargo"))
    files = [folder / name for folder in (home, checkouts.own / ".cargo") for name in ("config.toml", "config")]
    return any(
        _is_shared(checkouts, str(file.parent.parent / directory))
        for file in filter(Path.is_file, files)
        for directory in _TARGET.findall(file.read_text(errors="replace"))
    )
