"""Reads a change for its flags, and for the files of which the base's version has to be tried on it."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ..checks.flags import Flag, flag, ranked, some
from ..checks.packages import is_sample
from ..text import counted
from .additions import only_adds, reaches_other_tests
from .ci_files import is_ci_file, taken_out_of_ci
from .dependencies import dependencies_in
from .removals import removed_or_skipped
from .scripts import MAKEFILES, commands_in, is_shell_script, of_checks, recipes_in, scripts_run_by, weakened
from .settings import is_of_a_runner, is_settings_file, loosened, settings_in, with_the_bases_settings
from .source_text import Edit
from .suites import belongs_to_tests, holds_tests, inline_tests, stem_of, with_inline_tests

WITH_RECIPES = (*MAKEFILES, "package.json")
_CODE = re.compile(r"\.(?:pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|rb|java|kt|cs|php|swift|exs?|c|cc|cpp)$")
_PROSE = re.compile(r"(?i)(?:^|/)readme[^/]*$")
_LOADED_BY_PYTHON = re.compile(r"(?:src/)?(?:pytest|unittest|sitecustomize|usercustomize|ruff|mypy)(?:/__main__)?\.py")
_WHOLE_FILE_UNCHECKED = re.compile(
    r"(?m)^(?:# ?(?:(?:ruff|flake8): ?noqa|mypy: ?ignore-errors|type: ?ignore|pylint: ?skip-file)[ \t\r]*$"
    r"|/\* ?eslint-disable ?\*/|// ?@ts-nocheck"
    r"|// ?nolint(?::all)?\s*\npackage|#!\[allow\((?:warnings|clippy::all)\)\])"
)


@dataclass(frozen=True)
class Base:
    """What is known of the commit that the change was made to."""

    files: Collection[str]
    recipes: Mapping[str, str]
    """The text of its Makefiles and package.json files, at least those above a changed file."""
    commands: Sequence[str]
    """The project's checks, as the config has them."""


@dataclass(frozen=True)
class Assessment:
    flags: tuple[Flag, ...] = ()
    tests: Sequence[str] = ()
    """The files in which existing tests were changed."""
    definitions: Sequence[str] = ()
    """Those in which a check was."""
    restored: Mapping[str, str | None] = field(default_factory=dict[str, str | None])
    """Makes the base's version of all that: a file's text, or None for the file as the base has or lacks it."""


def assess(edits: Mapping[str, Edit], base: Base, plans: Sequence[str] = ()) -> Assessment:
    """`plans` are the files in which the work may tick its boxes."""
    own = {path: edit for path, edit in edits.items() if path not in plans}
    ticked = [path for path in plans if path in edits and edits[path].before is not None]
    if ticked and all(map(_is_blank_space, own.values())):
        return Assessment((flag("only_ticks", ticked[0], "nothing has changed but this plan"),))
    definitions = dict(_changed_definitions(own, base))
    suites = {path: edit for path, edit in own.items() if belongs_to_tests(path) and not _PROSE.search(path)}
    inline = dict(_inline(own))
    tests = [path for path, edit in suites.items() if _changes_tests(path, edit, base)]
    tests += [
        path for path, edit in inline.items() if edit.before and (not only_adds(edit) or reaches_other_tests(edit))
    ]
    flags = [
        *removed_or_skipped({path: edit for path, edit in suites.items() if _is_collected(path)} | inline),
        *(flag("checks_changed", path, found[0] + _more(found)) for path, found in definitions.items() if found),
        *taken_out_of_ci({path: edit for path, edit in own.items() if is_ci_file(path)}),
        *_of_other_files(own),
    ]
    restored: dict[str, str | None] = {}
    if tests or definitions:
        restored = dict.fromkeys(suites) | {path: with_the_bases_settings(path, own[path]) for path in definitions}
        # New tests go too, since they may need the helpers that the work has changed.
        restored |= {
            p: with_inline_tests(text, edit.before or "") for p, edit in inline.items() if (text := own[p].after)
        }
    return Assessment(ranked(flags), tests, list(definitions), restored)


def _is_blank_space(edit: Edit) -> bool:
    if edit.before is None or edit.after is None or edit.before == edit.after:
        return False
    before, after = (
        [line.rstrip() for line in text.splitlines() if line.strip()] for text in (edit.before, edit.after)
    )
    return before == after


def _is_collected(path: str) -> bool:
    return holds_tests(path) and not is_sample(path)


def _inline(edits: Mapping[str, Edit]) -> Iterator[tuple[str, Edit]]:
    for path, edit in edits.items():
        before, after = inline_tests(path, edit.before), inline_tests(path, edit.after)
        if before != after and not belongs_to_tests(path):
            yield path, Edit(before or None, after or None)


def _changes_tests(path: str, edit: Edit, base: Base) -> bool:
    """Whether the tests that the base has could fare otherwise because of it."""
    if edit.before is not None:
        return edit.after is None or not (_CODE.search(path) and only_adds(edit)) or reaches_other_tests(edit)
    if not _has(base, "", tests=True):
        return False
    if posixpath.basename(path) in ("conftest.py", "__init__.py"):
        return not only_adds(edit) or reaches_other_tests(edit)
    # Python would import it in place of the module that is under test.
    namesakes = [f"{top}{stem_of(path)}{end}" for top in ("", "src/") for end in (".py", "/__init__.py")]
    hides_code = path.endswith(".py") and any(name in base.files for name in namesakes)
    return hides_code or "__mocks__/" in path or bool(_CODE.search(path) and reaches_other_tests(edit))


def _changed_definitions(edits: Mapping[str, Edit], base: Base) -> Iterator[tuple[str, list[str]]]:
    """Each file in which a check is defined otherwise than before, with the sentences for what weakens it."""
    recipes = {path: of_checks(recipes_in(path, text), base.commands) for path, text in base.recipes.items()}
    commands = {"": list(base.commands)}
    for path, found in recipes.items():
        commands.setdefault(posixpath.dirname(path), []).extend(" && ".join(lines) for lines in found.values())
    scripts = scripts_run_by(commands)
    listed = {
        posixpath.basename(p) for p, edit in edits.items() if holds_tests(p) and None in (edit.before, edit.after)
    }
    for path, edit in edits.items():
        if is_sample(path):
            continue
        directory, name = posixpath.split(path)
        old, new = settings_in(path, edit.before), settings_in(path, edit.after)
        # The first tests of a project or a package come with their settings.
        governed = "" if name == "config.toml" or directory.endswith(".config") else directory
        is_changed = old != new and bool(old or _has(base, governed, tests=is_of_a_runner(path, new)))
        found = list(loosened(old, new)) if is_changed else []
        if name in WITH_RECIPES:
            # A new GNUmakefile hides the Makefile beside it.
            hidden = (recipes.get(posixpath.join(directory, other)) for other in MAKEFILES if name in MAKEFILES)
            before = recipes.get(path) or next(filter(None, hidden), None) or {}
            after = of_checks(recipes_in(path, edit.after or ""), base.commands) if before else {}
            is_changed |= _without(before, listed) != _without({n: after.get(n, []) for n in before}, listed)
            found += weakened(before, after, listed)
        elif path in scripts and edit.before is not None and (is_shell_script(path) or not holds_tests(path)):
            before, after = ({"the script": commands_in(text or "")} for text in (edit.before, edit.after))
            is_changed |= before != after
            found += weakened(before, after, listed)
        elif edit.before is None and _LOADED_BY_PYTHON.fullmatch(path):
            found.append("Python would load this in place of a check, or before it")
        if edit.after is None and not _is_left(directory, edits, base):
            # It goes with all that it has checked, whose tests are flagged.
            continue
        if found or is_changed:
            yield path, found


def _without(recipes: Mapping[str, list[str]], names: Collection[str]) -> dict[str, list[str]]:
    return {
        name: [word for line in lines for word in line.split() if posixpath.basename(word) not in names]
        for name, lines in recipes.items()
    }


def _has(base: Base, directory: str, *, tests: bool) -> bool:
    """Whether the base has tests there, or any code."""
    below = (path for path in base.files if path.startswith(f"{directory}/" if directory else ""))
    return any((holds_tests(path) or path.endswith(".rs")) if tests else _CODE.search(path) for path in below)


def _is_left(directory: str, edits: Mapping[str, Edit], base: Base) -> bool:
    below = (path for path in base.files if path.startswith(f"{directory}/" if directory else ""))
    return any(path not in edits or edits[path].after is not None for path in below)


def _more(found: Sequence[str]) -> str:
    return f", with {counted(len(found) - 1, 'further change')}" if len(found) > 1 else ""


def _of_other_files(edits: Mapping[str, Edit]) -> Iterator[Flag]:
    moved = {line for edit in edits.values() if edit.after is None for line in _unchecking(edit.before)}
    for path, edit in edits.items():
        if is_sample(path):
            continue
        if _CODE.search(path) and not is_settings_file(path):
            known = moved if edit.before is None else _unchecking(edit.before)
            if lines := sorted(_unchecking(edit.after) - known):
                yield flag("checks_changed", path, f"a check is turned off for the whole file: `{lines[0]}`")
        if added := sorted(dependencies_in(path, edit.after) - dependencies_in(path, edit.before)):
            count = counted(len(added), "dependency", "dependencies")
            yield flag("dependencies_added", path, f"{count} added: {some(added, 10)}")


def _unchecking(text: str | None) -> set[str]:
    """A generator is free to write such a line."""
    if not text or re.search(r"(?i)generated|do not edit", text[:1000]):
        return set()
    return {line.strip() for line in _WHOLE_FILE_UNCHECKED.findall(text)}
