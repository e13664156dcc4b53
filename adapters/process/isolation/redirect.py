"""Makes Python import a worktree's code wherever it would import another checkout's.

A copy of this file, with a call of `install` at its end, runs when a Python starts in a worktree. That may be any from
3.8 on, with nothing of laneherd's, and it is to stay quick: hence `os.path`, and few imports.
"""
# ruff: noqa: PTH110, PTH117, PTH118, PTH206

from __future__ import annotations

import os
import site
import sys
from _thread import get_ident
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any


def is_third_party(checkout: str, inside: str, worktree: str) -> bool:
    """Whether a path lies in an environment, or in a clone of something else that the worktree has not."""
    parts = inside.split(os.sep)
    for depth, name in enumerate(parts, 1):
        place, ours = os.path.join(checkout, *parts[:depth]), os.path.join(worktree, *parts[:depth])
        if name in (".git", "site-packages", "dist-packages", "__pypackages__", ".eggs"):
            return True
        if any(os.path.exists(os.path.join(place, mark)) for mark in ("pyvenv.cfg", "conda-meta")):
            return True
        if name not in ("", ".") and os.path.exists(os.path.join(place, ".git")) and not os.path.exists(ours):
            return True
    return False


class Redirect:
    """It judges what the other finders find, so it needs to know none of their ways to make an install editable."""

    def __init__(self, worktree: str, checkouts: list[str], moves: dict[str, str]) -> None:
        self.laneherd_worktree, self._checkouts = worktree, checkouts
        self._borrowed = {old: new for old, new in moves.items() if _within(old, worktree)}
        self._moves = {old: new for old, new in moves.items() if old not in self._borrowed}
        self._searching: set[tuple[int, str]] = set()
        self.left: list[str] = []

    def moved(self, path: str) -> str | None:
        real, worktree = os.path.realpath(path), self.laneherd_worktree
        checkout = next((each for each in self._checkouts if _within(real, each)), None)
        if checkout == worktree:
            return None
        for old, new in sorted(self._moves.items(), reverse=True):
            if _within(real, old) and not is_third_party(old, real[len(old) + 1 :], new):
                return new + real[len(old) :]
        # A home directory can be a repository, with a whole Python in it.
        if checkout is None or (_within(real, sys.base_prefix) and _within(sys.base_prefix, checkout)):
            return None
        return (
            None if is_third_party(checkout, real[len(checkout) + 1 :], worktree) else worktree + real[len(checkout) :]
        )

    def move_all(self, entries: Sequence[str]) -> list[str]:
        """The current directory is the caller's own choice."""
        places: list[str] = []
        for entry in entries:
            if "/__editable__." in entry:
                # setuptools' tree of links stays, since its files may come from several directories.
                own = (source := _behind_links(entry)) and self.moved(source)
                places += [own, entry] if own and own not in entries else [entry]
            else:
                places.append((os.path.isabs(entry) and self.moved(entry)) or entry)
        return places

    def judged(self, spec: ModuleSpec | None) -> ModuleSpec | None:
        """None for a module that only another checkout has."""
        if spec is None:
            return None
        if spec.has_location and spec.origin and (own := self.moved(spec.origin)):
            return _spec(spec.name, own) if os.path.exists(own) else None
        if (places := list(spec.submodule_search_locations or ())) != self.move_all(places):
            spec.submodule_search_locations = self.move_all(places)
        return spec

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: Any = None) -> ModuleSpec | None:
        # Another finder that asks all the others would come back here.
        if (search := (get_ident(), name)) in self._searching:
            return None
        self._searching.add(search)
        try:
            return self._find(name, path, target)
        finally:
            self._searching.discard(search)

    def _find(self, name: str, path: Sequence[str] | None, target: Any) -> ModuleSpec | None:
        finders: list[Any] = list(sys.meta_path)
        is_hidden = False
        for finder in finders[finders.index(self) + 1 :] if self in finders else ():
            if (spec := finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None) is None:
                continue
            if finder is PathFinder or (spec := self.judged(spec)):
                return spec
            is_hidden = True
        for place in path or () if self._borrowed else ():
            if lent := self._borrowed.get(os.path.join(place, name.rpartition(".")[2] + ".py")):
                return _spec(name, lent)
        if is_hidden:
            raise ModuleNotFoundError(f"No module named {name!r} in {self.laneherd_worktree}", name=name)
        return None

    def find_distributions(self, context: Any = None) -> Any:
        """`setup.py develop` keeps the project's version and entry points beside the owner's sources."""
        if not (self.left and context and context.path is sys.path and hasattr(PathFinder, "find_distributions")):
            return ()
        found: Any = PathFinder.find_distributions(type(context)(name=context.name, path=self.left))
        return [each for each in found if not os.path.exists(self.moved(str(each._path)) or "")]


def install(worktree: str, checkouts: list[str], moves: dict[str, str], sites: list[str]) -> None:
    for directory in filter(os.path.isdir, sites):
        site.addsitedir(directory)
    finders: list[Any] = sys.meta_path
    earlier = [each for each in finders if getattr(each, "laneherd_worktree", None) == worktree]
    redirect: Redirect = earlier[0] if earlier else Redirect(worktree, checkouts, moves)
    if not earlier:
        _judge_the_path_finder(redirect)
    finders[:] = [redirect, *(each for each in finders if each is not redirect)]
    moved = redirect.move_all(sys.path)
    redirect.left += [entry for entry in sys.path if entry not in moved]
    sys.path[:] = moved
    if __name__ == "sitecustomize":
        _run_the_hidden_sitecustomize()


def _judge_the_path_finder(redirect: Redirect) -> None:
    """A hook that puts itself before ours, as pytest's and typeguard's do, asks that one directly."""
    finder: Any = PathFinder
    find: Any = vars(PathFinder)["find_spec"]

    def find_spec(cls: Any, *args: Any, **options: Any) -> ModuleSpec | None:
        return redirect.judged(find.__get__(None, cls)(*args, **options))

    finder.find_spec = classmethod(find_spec)


def _behind_links(directory: str) -> str | None:
    """The directory that it mirrors, file by file."""
    for folder, _, names in os.walk(directory):
        for link in (os.path.join(folder, name) for name in names):
            if (real := os.path.realpath(link)) != link and real.endswith(inside := link[len(directory) :]):
                return real[: -len(inside)]
    return None


def _run_the_hidden_sitecustomize() -> None:
    others = [entry for entry in sys.path if not entry.endswith("/laneherd-environment/site")]
    if (spec := PathFinder.find_spec(__name__, others)) and spec.loader:
        from importlib.util import module_from_spec

        sys.modules[__name__] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


def _spec(name: str, file: str) -> ModuleSpec | None:
    from importlib.util import spec_from_file_location

    return spec_from_file_location(name, file)


def _within(path: str, directory: str) -> bool:
    return (path + os.sep).startswith(directory + os.sep)
