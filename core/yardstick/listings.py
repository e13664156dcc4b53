"""A command or a setting may list test files. To follow their renaming, or to list one more, weakens nothing."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from .source_text import Edit
from .suites import cases_in, holds_tests

_PATH = re.compile(r"([ \t]*+)([\w./-]++)|[ \t]++")


@dataclass(frozen=True)
class Listings:
    renamed: Mapping[str, str]
    """By the old path, and by the old name."""
    added: frozenset[str]
    """The names of the other new test files."""

    @classmethod
    def of(cls, edits: Mapping[str, Edit]) -> Self:
        new = {path: edit.after for path, edit in edits.items() if edit.before is None and holds_tests(path)}
        homes = {case.name: path for path, text in new.items() for case in cases_in(text)}
        renamed: dict[str, str] = {}
        for path in (path for path, edit in edits.items() if edit.after is None and holds_tests(path)):
            if home := next(filter(None, (homes.get(case.name) for case in cases_in(edits[path].before))), None):
                renamed |= {posixpath.basename(path): posixpath.basename(home), path: home}
        return cls(renamed, frozenset(map(posixpath.basename, new.keys() - renamed.values())))

    def evened_out(self, edit: Edit) -> Edit:
        """As if both sides listed the same files."""
        if not (self.renamed or self.added) or edit.before is None or edit.after is None:
            return edit
        before, after = (_PATH.sub(self._by_its_new_name, text) for text in (edit.before, edit.after))
        return Edit(before, "\n".join(map(self._without_added, after.split("\n"))))

    def _by_its_new_name(self, found: re.Match[str]) -> str:
        folder, slash, name = (path := found[2] or "").rpartition("/")
        new = self.renamed.get(path.removeprefix("./")) or (folder + slash + self.renamed.get(name, name))
        return (found[1] or "") + new.removeprefix("./") if found[2] else found[0]

    def _without_added(self, line: str) -> str:
        """To name a file where none was named before is to leave out all others."""
        names = [found[2] for found in _PATH.finditer(line) if found[2] and holds_tests(found[2])]
        if all(posixpath.basename(name) in self.added for name in names):
            return line
        return _PATH.sub(lambda found: "" if posixpath.basename(found[2] or "") in self.added else found[0], line)
