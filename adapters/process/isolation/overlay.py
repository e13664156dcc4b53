"""A worktree's own Python: a virtual environment that reads the owner's packages, and takes what is installed."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from ....core.hashes import short_hash
from . import redirect
from .checkouts import Checkouts
from .generated_files import keep, keep_launchers, keep_link, launcher
from .interpreters import Interpreter, PathProgram, interpreter_at, programs_in

_MODULE = "_laneherd_redirect"
_SOURCE = Path(redirect.__file__).read_text()


def make_overlay(checkouts: Checkouts, python: Interpreter, moves: Mapping[str, str]) -> Path:
    overlay = checkouts.state / f"python-{short_hash(python.prefix + python.version)}"
    settings = f"home = {python.home}\ninclude-system-site-packages = false\nversion = {python.version}\n"
    keep(overlay / "pyvenv.cfg", settings)
    for name in python.names:
        keep_link(overlay / "bin" / name, python.executable)
    activation = f'export VIRTUAL_ENV={shlex.quote(str(overlay))}\nexport PATH="$VIRTUAL_ENV/bin:$PATH"\n'
    keep(overlay / "bin/activate", activation)
    sites = list(dict.fromkeys(python.sites))
    keep(overlay / python.library / f"{_MODULE}.py", _redirecting(checkouts, moves, sites))
    # Last by its name, so that what the worktree installs comes first. The paths are for tools that run no Python.
    keep(overlay / python.library / "zzz_laneherd.pth", "\n".join([*sites, f"import {_MODULE}\n"]))
    is_whole = python.is_virtual or Path(python.prefix, "conda-meta").is_dir()
    for data in (Path(python.prefix, name) for name in ("share", "etc") if is_whole):
        if data.is_dir() and not (overlay / data.name).exists():
            keep_link(overlay / data.name, data)
    launchers: dict[str, str] = {}
    for program in programs_in(python.scripts):
        if program.shebang and interpreter_at(program.shebang[0], checkouts.own, {}) == python:
            launchers[program.name] = script_launcher(overlay, program)
        elif python.is_virtual and program.target != python.executable:
            launchers[program.name] = launcher([program.path])
    keep_launchers(overlay / "bin", launchers)
    return overlay


def script_launcher(overlay: Path, script: PathProgram) -> str:
    return launcher([overlay / "bin/python", *script.shebang[1:], script.path], script.path)


def make_site_hook(checkouts: Checkouts, moves: Mapping[str, str]) -> Path:
    """A directory for PYTHONPATH, which reaches a Python that is named by its path or activated on the way."""
    keep(checkouts.state / "site/sitecustomize.py", _redirecting(checkouts, moves, []))
    return checkouts.state / "site"


def _redirecting(checkouts: Checkouts, moves: Mapping[str, str], sites: Sequence[str]) -> str:
    others = [str(checkout) for checkout in checkouts.all]
    return f"{_SOURCE}\n\ninstall({str(checkouts.own)!a}, {others!a}, {dict(moves)!a}, {list(sites)!a})\n"
