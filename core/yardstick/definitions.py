"""Finds the files in which a change defines a check otherwise than the base does."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping

from ..checks.packages import is_sample
from .base import Base
from .listings import Listings
from .scripts import (
    MAKEFILES,
    Recipes,
    commands_in,
    has_recipes,
    is_named_like_a_check,
    is_shell_script,
    of_checks,
    recipes_in,
    scripts_run_by,
    weakened,
)
from .settings import is_of_a_runner, loosened, settings_in
from .source_text import Edit
from .suites import holds_tests

_LOADED_BY_PYTHON = re.compile(r"(?:src/)?(?:pytest|unittest|sitecustomize|usercustomize|ruff|mypy)(?:/__main__)?\.py")


def changed_definitions(edits: Mapping[str, Edit], base: Base, listings: Listings) -> Iterator[tuple[str, list[str]]]:
    """Each with the sentences for what weakens it, if anything does."""
    scripts = _scripts_of_checks(base)
    for path, edit in edits.items():
        if is_sample(path):
            continue
        if edit.before is None and _LOADED_BY_PYTHON.fullmatch(path):
            yield path, ["Python would load this in place of a check, or before it"]
        elif _differs(path, edit, base, scripts) and not _goes_with_its_folder(path, edits, base):
            even = listings.evened_out(edit)
            settings = settings_in(path, even.before), settings_in(path, even.after)
            yield path, [*loosened(*settings), *weakened(*_recipes(path, even, base, scripts))]


def _scripts_of_checks(base: Base) -> set[str]:
    commands = {"": list(base.commands)}
    for path, text in base.texts.items():
        recipes = of_checks(recipes_in(path, text), base.commands) if has_recipes(path) else {}
        commands.setdefault(posixpath.dirname(path), []).extend(" && ".join(lines) for lines in recipes.values())
    return scripts_run_by(commands)


def _differs(path: str, edit: Edit, base: Base, scripts: Collection[str]) -> bool:
    before, after = _recipes(path, edit, base, scripts)
    if any(commands != after.get(name, []) for name, commands in before.items()) or any(weakened(before, after)):
        return True
    old, new = settings_in(path, edit.before), settings_in(path, edit.after)
    if old == new or old:
        return old != new
    # The first tests of a project or a package come with their settings.
    directory = posixpath.dirname(path).removesuffix(".cargo").removesuffix(".config").rstrip("/")
    return base.has_tests(directory) if is_of_a_runner(path, new) else base.has_code(directory)


def _recipes(path: str, edit: Edit, base: Base, scripts: Collection[str]) -> tuple[Recipes, Recipes]:
    """Those that belong to checks, before and after."""
    directory, name = posixpath.split(path)
    if has_recipes(path):
        # A new GNUmakefile hides the Makefile beside it.
        hidden = (base.texts.get(posixpath.join(directory, other)) for other in MAKEFILES if name in MAKEFILES)
        before = of_checks(recipes_in(path, edit.before or next(filter(None, hidden), "")), base.commands)
        return before, of_checks(recipes_in(path, edit.after or ""), base.commands, before) if before else {}
    is_script = path in scripts and (is_shell_script(path) or not holds_tests(path))
    if edit.before is not None and (is_script or is_named_like_a_check(path)):
        return {"the script": commands_in(edit.before)}, {"the script": commands_in(edit.after or "")}
    return {}, {}


def _goes_with_its_folder(path: str, edits: Mapping[str, Edit], base: Base) -> bool:
    """Then it has nothing left to check, and the tests that go with it are flagged."""
    neighbours = base.below(posixpath.dirname(path))
    return edits[path].after is None and all(each in edits and edits[each].after is None for each in neighbours)
