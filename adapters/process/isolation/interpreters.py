"""The Pythons that a PATH leads to, by their own names or through the scripts that were installed for them."""

import json
import os
import re
import shlex
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from ....core.errors import Refusal
from .checkouts import Checkouts
from .generated_files import STATE, stamp

_PATIENCE = 60
_USUAL = ("python", "python3")
_MANAGERS = ("PYENV_", "ASDF_", "MISE_", "RYE_", "XDG_")
_PYTHON = re.compile(r"(python|pypy)(3(\.\d+t?)?)?")
_SHEBANG = re.compile(r"#! *(/bin/sh\n'''exec' )?(.+)")
"""Installers write the longer form for a path that is long or has a space."""
_STEERING = ("HOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE", "PYTHONHOME")
_QUESTION = """
import sys
sys.path = [entry for entry in sys.path if entry]
import json, os, site, sysconfig
real = os.path.realpath(sys.executable)
sites = [entry for entry in sys.path if os.path.basename(entry) in ("site-packages", "dist-packages")]
sites += [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
scheme = "venv" if "venv" in sysconfig.get_scheme_names() else "posix_prefix"
print("\\n" + json.dumps({
    "prefix": os.path.realpath(sys.prefix), "version": "%d.%d.%d" % sys.version_info[:3], "executable": real,
    "home": getattr(sys, "_home", None) or os.path.dirname(real), "is_virtual": sys.prefix != sys.base_prefix,
    "scripts": sysconfig.get_path("scripts"), "sites": [os.path.realpath(entry) for entry in sites],
    "library": sysconfig.get_path("purelib", scheme, {"base": "/venv"})[len("/venv/"):],
}))
"""


@dataclass(frozen=True)
class Interpreter:
    prefix: str
    version: str
    executable: str = field(compare=False)
    home: str = field(compare=False)
    is_virtual: bool = field(compare=False)
    scripts: str = field(compare=False)
    sites: list[str] = field(compare=False)
    library: str = field(compare=False)
    """Where a virtual environment of it keeps its packages."""

    @property
    def names(self) -> tuple[str, ...]:
        return "python", "python3", f"python{self.version.rpartition('.')[0]}"


@dataclass(frozen=True)
class PathProgram:
    name: str
    path: str
    target: str | None
    """Where it leads, if it is a link."""
    shebang: tuple[str, ...]
    """For a script that names its Python by a path, that path and its options."""


def programs_in(directory: str) -> tuple[PathProgram, ...]:
    return _programs(directory, stamp(directory))


def owners_entries(checkouts: Checkouts, env: Mapping[str, str]) -> list[str]:
    """Of the PATH, without those that are the worktree's own, or were made for another."""
    entries = dict.fromkeys(env.get("PATH", "").split(os.pathsep))
    if (active := env.get("VIRTUAL_ENV")) and f"{active}/bin" not in entries:
        entries[f"{active}/bin"] = None
    is_lane = checkouts.own != checkouts.main
    return [
        entry
        for entry in entries
        if entry.startswith("/") and f"/{STATE}/" not in entry
        if not (is_lane and (found := checkouts.spelled_in(entry)) and found[0] == checkouts.own)
    ]


def interpreters_on(checkouts: Checkouts, env: Mapping[str, str]) -> dict[Interpreter, bool]:
    """With whether it is a usual one, into which a lane's `pip install` would go.

    In a project that cannot be installed, only a virtual environment is one that a lane must keep out of.
    """
    entries, is_project = owners_entries(checkouts, env), checkouts.is_python_project
    usual = [next((entry for entry in entries if os.access(f"{entry}/{n}", os.X_OK)), "") + f"/{n}" for n in _USUAL]
    usual += [f"{active}/bin/python" for active in [env.get("VIRTUAL_ENV")] if f"{active}/bin" in entries]
    usual = [path for path in usual if is_project or (Path(path).parent.parent / "pyvenv.cfg").exists()]
    found = {python: True for path in usual if (python := interpreter_at(path, checkouts.own, env))}
    seen = set[str]()
    for program in (program for entry in entries if is_project for program in programs_in(entry)):
        if program.name not in seen and (python := interpreter_of(program, checkouts.own, env)):
            found.setdefault(python, program.name in ("pip", "pip3", "pytest"))
        seen.add(program.name)
    return found


def interpreter_of(program: PathProgram, cwd: Path, env: Mapping[str, str]) -> Interpreter | None:
    """The one that runs it, or that it is. A version manager has a shim for each that it knows, which is slow."""
    if program.shebang:
        return interpreter_at(program.shebang[0], cwd, env)
    is_python = program.name.startswith("py") and _PYTHON.fullmatch(program.name)
    if is_python and (program.name in _USUAL or not _is_shim(program.path)):
        return interpreter_at(program.path, cwd, env)
    return None


def interpreter_at(path: str, cwd: Path, env: Mapping[str, str]) -> Interpreter | None:
    """None for what does not run, and for somebody's wrapper, which an overlay would leave out."""
    if (version := stamp(path)) is None:
        return None
    if not _is_shim(path):
        steering = tuple((name, env[name]) for name in _STEERING if name in env)
        return _ask(path, "/", steering, (version, stamp(Path(path).parent.parent / "pyvenv.cfg")))
    files = [cwd / name for name in (".python-version", ".tool-versions", "mise.toml")]
    # Such a pin names a program of the lane's, and this runs outside the sandbox.
    if any(file.is_file() and re.search(rb"\bpath:|\.\./", file.read_bytes()) for file in files):
        return None
    pins = map(stamp, files)
    chosen = tuple(item for item in env.items() if item[0] in (*_STEERING, "PATH") or item[0].startswith(_MANAGERS))
    return _ask(path, str(cwd), chosen, tuple(pins))


def _is_shim(path: str) -> bool:
    return path.rpartition("/")[0].endswith("/shims")


@lru_cache(512)
def _ask(path: str, cwd: str, env: tuple[tuple[str, str], ...], version: object) -> Interpreter | None:
    if not _is_shim(path) and _head(path).startswith("#!"):
        return None
    # Some builds find their own library only by this.
    loading = {name: value for name, value in os.environ.items() if name.endswith("LD_LIBRARY_PATH")}
    try:
        answer = subprocess.run(
            [path, "-B", "-c", _QUESTION],
            cwd=cwd, env=loading | dict(env), stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE,
        )  # fmt: skip
        return Interpreter(**json.loads(answer.stdout.strip().rpartition(b"\n")[2]))
    except (OSError, ValueError, TypeError):
        return None
    except subprocess.TimeoutExpired:
        raise Refusal(f"{path} has not started in {_PATIENCE} s", "mend it, or take it off the PATH") from None


@lru_cache(256)
def _programs(directory: str, version: object) -> tuple[PathProgram, ...]:
    found: list[PathProgram] = []
    with suppress(OSError):
        for entry in os.scandir(directory):
            if os.access(entry, os.X_OK) and not entry.is_dir():
                head, target = _head(entry.path), os.path.realpath(entry) if entry.is_symlink() else None
                found.append(PathProgram(entry.name, entry.path, target, _shebang(head)))
    return tuple(found)


def _head(path: str) -> str:
    try:
        with Path(path).open("rb", buffering=0) as file:
            return os.fsdecode(file.read(1024))
    except OSError:
        return ""


def _shebang(head: str) -> tuple[str, ...]:
    if not (line := _SHEBANG.match(head)):
        return ()
    try:
        words = shlex.split(line[2])[:-2] if line[1] else line[2].split()
    except ValueError:
        return ()
    is_python = words and words[0].startswith("/") and _PYTHON.fullmatch(words[0].rpartition("/")[2])
    return tuple(words) if is_python else ()
