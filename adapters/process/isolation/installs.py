"""What a Python has installed of the project: pointers to a checkout, and copies of its code."""

import csv
import json
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ....core.checks.packages import is_sample
from .checkouts import Checkouts
from .generated_files import stamp
from .interpreters import Interpreter

_COMPILED = (".so", ".pyd", ".dylib")
_VERSION_FILES = ("_version.py", "version.py", "__version__.py")


@dataclass
class Installs:
    found: bool = False
    moves: dict[str, str] = field(default_factory=dict[str, str])
    """By the path of a module or a directory, the one to import in its place."""
    obstacle: str | None = None
    """What is installed, and has no counterpart in a fresh worktree."""


@dataclass(frozen=True)
class _Distribution:
    name: str
    info: Path
    source: str | None
    """The directory that it was installed from."""
    is_editable: bool


def installs_of_project(checkouts: Checkouts, python: Interpreter, by_name: bool) -> Installs:
    """With `by_name`, also those from an index or another clone. To a tool, such a one is only a dependency."""
    installs, projects = Installs(), _projects(checkouts)
    for each in (each for site in python.sites for each in _distributions(site, stamp(site))):
        located = checkouts.locate(each.source) if each.source else None
        directory = located[1] if located and located[1] in checkouts.tracked.paths else None
        if directory is None and by_name and (directory := projects.get(each.name)) and each.source:
            installs.moves[os.path.realpath(each.source)] = str(checkouts.own / directory)
        if directory is not None:
            installs.found = True
            _hide_copies(checkouts, each, directory, installs)
            if each.is_editable:
                _look_at_built_files(checkouts, directory, installs)
    return installs


def _hide_copies(checkouts: Checkouts, installed: _Distribution, directory: str, installs: Installs) -> None:
    site, files = installed.info.parent, _recorded(installed.info)
    compiled = [name for name in files if name.endswith(_COMPILED)]
    if compiled or any(name.endswith("_editable_loader.py") for name in files):
        installs.obstacle = f"{installed.name} in {site} has parts that were compiled from other files"
    for module in compiled if installed.is_editable else _outermost(files):
        source = _source_of(checkouts, module, directory)
        installs.moves[str(site / module)] = str(checkouts.own / (source or f"{directory}/{module}"))
        if source is None and not installs.obstacle:
            installs.obstacle = f"{site / module} is a copy from {installed.name}, and the repository has no {module}"


def _outermost(files: list[str]) -> list[str]:
    """Packages and modules. A directory without `__init__.py` may be shared with other distributions."""
    packages = {name.removesuffix("/__init__.py") for name in files if name.endswith("/__init__.py")}

    def around(name: str) -> str:
        parts = name.split("/")
        return next((place for n in range(1, len(parts)) if (place := "/".join(parts[:n])) in packages), name)

    return sorted({around(name) for name in files if name.endswith((".py", *_COMPILED))})


def _source_of(checkouts: Checkouts, module: str, directory: str) -> str | None:
    above = "" if directory == "." else f"{directory}/"
    fitting = (path for path in checkouts.tracked.paths if path.startswith(above) and f"/{path}".endswith(f"/{module}"))
    return min(fitting, key=lambda path: (path.count("/"), path != f"{above}src/{module}", path), default=None)


def _look_at_built_files(checkouts: Checkouts, directory: str, installs: Installs) -> None:
    """An editable install leaves them among the sources. One that only holds the version is as good for a lane."""
    tracked, above = checkouts.tracked, "" if directory == "." else f"{directory}/"
    for package in (name.removesuffix("/__init__.py") for name in tracked.python if name.endswith("/__init__.py")):
        for name in _built_in(checkouts.main / package) if f"{package}/".startswith(above) else ():
            if (path := f"{package}/{name}") in tracked.paths:
                continue
            if name in _VERSION_FILES:
                installs.moves[str(checkouts.own / path)] = str(checkouts.main / path)
            else:
                installs.obstacle = f"{path} was compiled in your checkout, from your files"


def _built_in(package: Path) -> Iterator[str]:
    with suppress(OSError):
        for name in (entry.name for entry in os.scandir(package)):
            if name.endswith(_COMPILED) or (name in _VERSION_FILES and "generated" in _text(package / name).lower()):
                yield name


def _projects(checkouts: Checkouts) -> dict[str, str]:
    """The directories of the repository's Python projects, by their names."""
    files = [checkouts.main / path for path in checkouts.tracked.python_manifests if not is_sample(path)]
    named = ((_name_in(file, stamp(file)), file.parent.relative_to(checkouts.main)) for file in files)
    return {_normal(name): str(directory) for name, directory in named if name}


@lru_cache(4096)
def _name_in(manifest: Path, version: object) -> str | None:
    if manifest.suffix != ".toml":
        found = re.search(r"""(?:^\s*|setup\()name\s*=\s*(?:["']([\w.-]+)["']|([\w.-]+)$)""", _text(manifest), re.M)
        return found and (found[1] or found[2])
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        data = tomllib.loads(_text(manifest))
        return str((data["project"] if "project" in data else data["tool"]["poetry"])["name"])


@lru_cache(256)
def _distributions(site: str, version: object) -> tuple[_Distribution, ...]:
    found = [
        _Distribution(_normal(link.stem), link, _text(link).partition("\n")[0].removesuffix("/src"), True)
        for link in Path(site).glob("*.egg-link")
    ]
    for info in (*Path(site).glob("*.dist-info"), *Path(site).glob("*.egg-info")):
        source, is_editable = None, False
        with suppress(ValueError, KeyError, TypeError):
            origin = json.loads(_text(info / "direct_url.json"))
            is_editable, source = bool(origin["dir_info"].get("editable")), unquote(urlsplit(str(origin["url"])).path)
        found.append(_Distribution(_normal(info.stem.partition("-")[0]), info, source, is_editable))
    return tuple(found)


def _recorded(info: Path) -> list[str]:
    """Its files in the site directory. An egg lists only the packages."""
    files = [row[0] for row in csv.reader(_text(info / "RECORD").splitlines()) if row]
    for name in () if files else _text(info / "top_level.txt").split():
        files += [path for path in (f"{name}/__init__.py", f"{name}.py") if (info.parent / path).exists()]
    return [name for name in files if not name.startswith(("../", "/"))]


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _text(file: Path) -> str:
    try:
        return file.read_text("utf-8", "replace")
    except OSError:
        return ""
