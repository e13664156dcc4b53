"""The packages of a monorepo, and whose commands answer for a changed file."""

import posixpath
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from ..documents.patterns import matching
from .detection import NODE_LOCKS, PYTHON_LOCKS, detect_commands, script_commands

KINDS = ("lint", "typecheck", "test")
MANIFESTS = {
    "package.json": NODE_LOCKS,
    "pyproject.toml": PYTHON_LOCKS,
    "Cargo.toml": ("Cargo.lock",),
    "go.mod": (),
    "Makefile": (),
}
"""With the lock files that the members of a workspace share."""
READ = frozenset(
    {*MANIFESTS, "GNUmakefile", "makefile", "pnpm-workspace.yaml", ".yarnrc.yml", "pytest.ini", "tox.ini", "setup.cfg"}
)
"""The files whose text decides on a command."""
_SAMPLES = frozenset({"node_modules", "vendor", "fixtures", "__fixtures__", "testdata"})


@dataclass(frozen=True)
class Package:
    directory: str
    commands: dict[str, str]
    installed_in: str
    """The directory of its lock file, which is empty for the root."""


@dataclass
class Tree:
    """A checkout's files, by their paths from its root. `read` gives empty text for a missing one."""

    exists: Callable[[str], bool]
    read: Callable[[str], str]
    exclude: Sequence[str] = ()
    files: Collection[str] = ()
    """At least its manifests, where all packages are wanted."""
    before: Self | None = None
    """Without the change. Work cannot get past a package's command by taking it out of the manifest."""
    _known: dict[str, Package | None] = field(default_factory=dict[str, Package | None])

    @property
    def packages(self) -> list[Package]:
        homes = {home for home, _, name in (file.rpartition("/") for file in self.files) if name in MANIFESTS}
        return [*filter(None, map(self.package, sorted(homes)))]

    def directory_around(self, path: str) -> str:
        """That of the innermost package, or the root's."""
        return next(filter(self.package, _above(path)), "")

    def has_manifest(self, directory: str) -> bool:
        return any(self.exists(posixpath.join(directory, name)) for name in MANIFESTS)

    def owner(self, path: str, kind: str) -> Package | None:
        """The innermost package around a file that has such a command. None leaves it to the root."""
        around = filter(None, map(self.package, _above(path)))
        return next((package for package in around if kind in package.commands), None)

    def project_around(self, path: str) -> tuple[str, str] | None:
        """The directory and manifest of the innermost package that is one of a language, as a Makefile's is not."""
        found = ((place, name) for place in _above(path) if self.package(place) for name in MANIFESTS)
        return next(
            ((place, name) for place, name in found if name != "Makefile" and self.exists(f"{place}/{name}")), None
        )

    def package(self, directory: str) -> Package | None:
        if directory not in self._known:
            is_one = directory and not is_sample(directory) and self.has_manifest(directory)
            wanted = is_one and not matching([f"{directory}/package.json"], self.exclude)
            found = self._detect(directory) if wanted else None
            if found and self.before and (earlier := self.before.package(directory)):
                checks = {kind: line for kind, line in earlier.commands.items() if kind in KINDS}
                found = replace(found, commands=checks | found.commands)
            self._known[directory] = found
        return self._known[directory]

    def _detect(self, directory: str) -> Package:
        homes = {
            lock: home
            for manifest, locks in MANIFESTS.items()
            if self.exists(f"{directory}/{manifest}") and (home := self._home(directory, locks)) is not None
            for lock in locks
            if self.exists(posixpath.join(home, lock))
        }

        def place(name: str) -> str:
            return posixpath.join(homes.get(name, directory), name)

        def read(name: str) -> str:
            return self.read(place(name))

        commands = script_commands("npm", read) | detect_commands(lambda name: self.exists(place(name)), read)
        return Package(directory, commands, max(homes.values(), key=len, default=directory))

    def _home(self, directory: str, locks: Sequence[str]) -> str | None:
        places = (directory, *_above(directory))
        return next((place for place in places if any(self.exists(posixpath.join(place, n)) for n in locks)), None)


def is_sample(path: str) -> bool:
    """Test data and other people's code, whose manifests and plans are not the project's."""
    return not _SAMPLES.isdisjoint(path.split("/"))


def _above(path: str) -> Iterator[str]:
    while path:
        yield (path := posixpath.dirname(path))
