"""A worktree's PATH: its own programs first, and of the owner's only those that are tools."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from ....core.hashes import short_hash
from .checkouts import Checkouts
from .generated_files import STATE, keep_launchers, launcher
from .interpreters import Interpreter, PathProgram, interpreter_of, owners_entries, programs_in
from .overlay import script_launcher


def search_path(checkouts: Checkouts, env: Mapping[str, str], overlays: Mapping[Interpreter, Path]) -> str:
    owners, seen, entries = owners_entries(checkouts, env), set[str](), list[str]()
    for entry in env["PATH"].split(os.pathsep):
        if entry in owners:
            programs = [program for program in programs_in(entry) if program.name not in seen]
            seen.update(program.name for program in programs)
            entries += map(str, _in_place_of(checkouts, entry, programs, env, overlays))
        elif f"/{STATE}/" not in entry:
            entries.append(entry)
    return os.pathsep.join(dict.fromkeys(entries))


def _in_place_of(
    checkouts: Checkouts,
    entry: str,
    programs: list[PathProgram],
    env: Mapping[str, str],
    overlays: Mapping[Interpreter, Path],
) -> Iterator[Path | str]:
    inside = checkouts.foreign(entry)
    if inside:
        yield checkouts.own / inside
    # Left on the PATH, it would still have the script that a lane has deleted.
    is_source = inside is not None and inside in checkouts.tracked.paths
    launchers: dict[str, str] = {}
    for program in programs:
        python = interpreter_of(program, checkouts.own, env) if overlays and checkouts.is_python_project else None
        if own := _own_version(checkouts, program):
            launchers[program.name] = launcher([own])
        elif is_source and os.path.normpath(f"{inside}/{program.name}") in checkouts.tracked.paths:
            continue
        elif python and python in overlays and program.shebang:
            launchers[program.name] = script_launcher(overlays[python], program)
        elif is_source:
            launchers[program.name] = launcher([program.path])
    pythons = (interpreter_of(program, checkouts.own, env) for program in programs if overlays and not program.shebang)
    bins = dict.fromkeys(overlays[python] / "bin" for python in pythons if python and python in overlays)
    yield from bins
    if launchers := {name: text for name, text in launchers.items() if not any((bin / name).exists() for bin in bins)}:
        keep_launchers(directory := checkouts.state / f"bin-{short_hash(entry)}", launchers)
        yield directory
    if not is_source:
        yield entry


def _own_version(checkouts: Checkouts, program: PathProgram) -> Path | None:
    """For a link to the project's code, as `npm link` and a workspace's `node_modules/.bin` have."""
    found = checkouts.spelled_in(program.target) if program.target else None
    if found is None or found[0] == checkouts.own:
        return None
    is_of_a_member = "/node_modules/.bin/" in program.path and "node_modules" not in found[1].split("/")
    return checkouts.own / found[1] if is_of_a_member or found[1] in checkouts.tracked.paths else None
