"""The packages that a change can break without touching them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from .packages import MANIFESTS, Package, Tree
from .workspaces import json_object, toml_table

_PROSE = (".md", ".markdown", ".rst", ".adoc")
_WORD = re.compile(r"[\w@./-]+")


def reached_by(tree: Tree, changed: Sequence[str], root_has_tests: bool) -> list[Package]:
    """Those that share a lock file with a touched directory, or name a reached package in their manifest.

    Where the root has no tests, nothing else answers for a file outside all packages, and so it reaches each.
    """
    packages = {package.directory: package for package in tree.packages}
    touched = {tree.directory_around(path) for path in changed if not path.lower().endswith(_PROSE)}
    if "" in touched and not root_has_tests:
        return list(packages.values())
    reached = touched | {each.directory for each in packages.values() if each.installed_in in touched}
    users, waiting = _users(tree, ["", *packages]), list(reached)
    while waiting:
        waiting += (more := users[waiting.pop()] - reached)
        reached |= more
    return [package for directory, package in packages.items() if directory in reached]


def _users(tree: Tree, directories: Sequence[str]) -> defaultdict[str, set[str]]:
    """By a package's directory, those of the manifests that have its name or a path into it."""
    named, users = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for directory in directories:
        for name in _names(tree, directory):
            named[_folded(name)].add(directory)
    for directory in directories:
        for word in set(_WORD.findall("\n".join(tree.read(posixpath.join(directory, name)) for name in MANIFESTS))):
            is_path = word.partition("/")[0] == ".." or word.startswith("./")
            place = posixpath.normpath(posixpath.join(directory, word)) if is_path else None
            for used in named.get(_folded(word), ()) if place is None else [_around(tree, place)]:
                users[used].add(directory)
    return users


def _around(tree: Tree, place: str) -> str:
    return "" if place.partition("/")[0] in (".", "..") else tree.directory_around(f"{place}/x")


def _names(tree: Tree, directory: str) -> Iterator[str]:
    def read(name: str) -> str:
        return tree.read(posixpath.join(directory, name))

    python = read("pyproject.toml")
    tables = [
        toml_table(python, "project"),
        toml_table(python, "tool", "poetry"),
        toml_table(read("Cargo.toml"), "package"),
    ]
    yield from (str(table["name"]) for table in (json_object(read("package.json")), *tables) if "name" in table)
    yield from re.findall(r'^module\s+"?([^\s"]+)', read("go.mod"), re.MULTILINE)


def _folded(name: str) -> str:
    """Python's names ignore case and the kind of dash, and Cargo writes `name.workspace = true`."""
    return re.sub(r"[_.]", "-", name.lower().removesuffix(".workspace").removesuffix(".path"))
