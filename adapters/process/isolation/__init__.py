"""What runs in a worktree sees that worktree's code, whatever the owner's environment points at."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

from ....core.errors import Refusal
from .checkouts import Checkouts
from .generated_files import STATE
from .installs import Installs, installs_of_project
from .interpreters import Interpreter, interpreters_on
from .overlay import make_overlay, make_site_hook
from .search_path import search_path
from .variables import moved_variables

_ENVIRONMENTS = ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")


def environment_in(directory: Path, root: Path, env: Mapping[str, str], given: Collection[str] = ()) -> dict[str, str]:
    """`env` for a program in `directory`. `root` is the main checkout, where nothing changes.

    The variables that are `given` were written for lanes, and stay as they are unless they say where code is found.
    """
    checkouts = Checkouts.around(directory, root)
    if checkouts is None or checkouts.own == checkouts.main or _is_made_for(checkouts, env):
        return dict(env)
    moved = moved_variables(checkouts, env, given)
    pythons = _pythons(checkouts, env)
    moves = {old: new for _, installs in pythons.values() for old, new in installs.moves.items()}
    overlays = {
        python: make_overlay(checkouts, python, moves)
        for python, (is_usual, installs) in pythons.items()
        if is_usual or installs.found
    }
    if "PATH" in env:
        moved["PATH"] = search_path(checkouts, env, overlays)
    if overlays or checkouts.has_python:
        hook = str(make_site_hook(checkouts, moves))
        moved["PYTHONPATH"] = os.pathsep.join(filter(None, [hook, moved.get("PYTHONPATH")]))
    return _with_overlays(checkouts, moved, overlays)


def require_own_code(root: Path, env: Mapping[str, str], install: str | None) -> None:
    """Refuse where the owner has a part of the project installed that only an install can make for a worktree."""
    if install or (checkouts := Checkouts.around(root, root)) is None:
        return
    for is_usual, installs in _pythons(checkouts, env).values():
        if is_usual and installs.obstacle:
            raise Refusal(
                f"checks would not run on a lane's own code: {installs.obstacle}",
                "set commands.install, say to `pip install -e .`, so that each lane builds its own",
            )


def _is_made_for(checkouts: Checkouts, env: Mapping[str, str]) -> bool:
    return any(f"{checkouts.state}/" in env.get(name, "") for name in ("PATH", "PYTHONPATH"))


def _pythons(checkouts: Checkouts, env: Mapping[str, str]) -> dict[Interpreter, tuple[bool, Installs]]:
    """For each, whether `python` or `pip` would mean it, and what it has of the project."""
    return {
        python: (is_usual, installs_of_project(checkouts, python, by_name=is_usual))
        for python, is_usual in interpreters_on(checkouts, env).items()
    }


def _with_overlays(checkouts: Checkouts, env: dict[str, str], overlays: Mapping[Interpreter, Path]) -> dict[str, str]:
    """Installers take the environment to write to from variables, too."""
    for python, overlay in overlays.items():
        if python.is_virtual:
            same = {python.prefix: overlay} | {f"{python.prefix}/bin/{n}": overlay / "bin" / n for n in python.names}
            env |= {name: str(same[place]) for name, value in env.items() if (place := _spelled(value)) in same}
        elif _spelled(env.get("CONDA_PREFIX", "")) == python.prefix and env.get("CONDA_DEFAULT_ENV") != "base":
            env.setdefault("VIRTUAL_ENV", str(overlay))
    for name in _ENVIRONMENTS:
        place = Path(env.get(name, ""))
        is_own = place.is_relative_to(checkouts.state) or place.is_relative_to(checkouts.own)
        if place.is_absolute() and not is_own and (name != "VIRTUAL_ENV" or STATE in place.parts):
            del env[name]
    return env


def _spelled(value: str) -> str:
    """As an interpreter's prefix is. The program itself is a link out of its environment."""
    if not value.startswith("/") or len(value) > 4096:
        return value
    folder, _, name = value.rpartition("/")
    return f"{os.path.realpath(folder)}/{name}" if name.startswith("python") else os.path.realpath(value)
