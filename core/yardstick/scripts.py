"""The commands behind a check: Makefile targets, package scripts, and the scripts that those run."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, cast

from ..checks.workspaces import PLACEHOLDER, json_object
from .source_text import MAX_LINE

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
"""In the order in which make looks for them."""
Recipes = dict[str, list[str]]
"""Commands, by the name of their target, script or variable."""

CHECKS = re.compile(
    r"(?i)(?<![a-z])(?:\w*tests?|\w*lint|\w*checks?|spec|rspec|verify|vet|unit|cov|coverage|types|tsc|jest|mocha|ava|tap"
    r"|tox|nox|ruff|mypy|pyright|flake8|clippy|rubocop|biome|playwright|cypress|pre-commit)(?![a-z])"
)
SILENCES = re.compile(
    r"\|\| *(?:true\b|:|exit 0|echo\b)|(?:^|; *)(?:exit 0|exit$|true$)|\bset \+e|^[@+]*-|ADDOPTS|GOFLAGS"
)
_INCIDENTAL = re.compile(
    r"(?<=[v@=:])\d+(?:\.\d+)+|\b\d+\.\d+\.\d+|(?<=@)(?:v\d+|[0-9a-f]{40})\b"
    r"| (?:-v+|-q|--(?:verbose|quiet|color\S*|locked|frozen|no-default-groups|no-sync|all-extras))(?!\S)"
)
_RULE = re.compile(r"([^\s:=#][^:=#]*)::?(?![:=])([^;]*)(?:;(.*))?")
_ASSIGNMENT = re.compile(r"(?:(?:export|override) +)*([\w.-]+) *[:+?!]*=")
_FOR_ALL_TARGETS = re.compile(r"\.IGNORE|\.ONESHELL|SHELL|\.SHELLFLAGS|MAKEFLAGS|\w*ADDOPTS|GOFLAGS")
_NAME = re.compile(r"[\w.:/@-]+")
_RUNS_OTHERS = re.compile(r"\b(?:make|MAKE|npm|pnpm|yarn|bun|run-[sp]|npm-run-all|concurrently)\b|--run\b")
_PROGRAM = re.compile(r"^-?(?:\w+=\S* )*([\w./-]+)")
_INTERPRETED = re.compile(r"\b(?:sh|bash|zsh|python[\d.]*|node|tsx|ruby|perl|source|run) +(?:-\S+ +)*(?=([\w./-]+))")
_SHELL_SCRIPT = re.compile(r"\.(?:sh|bash)$|(?:^|/)[^./]+$")


def commands_in(script: str) -> list[str]:
    """One for each line and each `&&`. A tool's version is no part of it, nor how much it prints."""
    lines = (line for line in script.replace("\\\n", " ").splitlines() if not line.lstrip().startswith("#"))
    pieces = (" ".join(piece.split()).removeprefix("@") for line in lines for piece in line.split("&&"))
    return [_INCIDENTAL.sub("", piece) for piece in pieces if piece]


def recipes_in(path: str, text: str) -> Recipes:
    """Of a Makefile or a package.json."""
    if not path.endswith(".json"):
        return _make_recipes(text)
    scripts = json_object(text).get("scripts")
    found = cast(dict[str, Any], scripts) if isinstance(scripts, dict) else {}
    return {name: commands_in(str(line)) for name, line in found.items() if PLACEHOLDER not in str(line)}


def of_checks(recipes: Recipes, lines: Iterable[str]) -> Recipes:
    """Those that the project's commands, in `lines`, lead to, and those with the usual names."""
    named = [name for line in lines if _RUNS_OTHERS.search(line) for name in _NAME.findall(line)]
    waiting, found = (
        [*named, "test", "lint", "typecheck", "check", *filter(_FOR_ALL_TARGETS.fullmatch, recipes)],
        Recipes(),
    )
    while waiting:
        if (name := waiting.pop()) in recipes and name not in found:
            found[name] = recipes[name]
            waiting += [f"pre{name}", f"post{name}"]
            for command in recipes[name]:
                waiting += re.findall(r"\$[({]([\w.-]+)", command)
                # What a check has built first is the work's to change.
                if command.startswith("needs ") or _RUNS_OTHERS.search(command):
                    waiting += filter(CHECKS.search, _NAME.findall(command))
    return found


def weakened(before: Recipes, after: Recipes, tests: Collection[str]) -> Iterator[str]:
    """Sentences. `tests` has the names of the test files that came or went, which a command may list."""

    def plain(commands: Iterable[str]) -> list[str]:
        words = (
            [word for word in command.split() if posixpath.basename(word.strip("\"'")) not in tests]
            for command in commands
        )
        return [" ".join(each) for each in words]

    for name in before | after:
        old, new = plain(before.get(name, ())), plain(after.get(name, ()))
        added = [command for command in new if command not in old]
        if lost := [command for command in old if command not in new]:
            yield f"{name} has `{added[0]}` in place of `{lost[0]}`" if added else f"{name} has lost `{lost[0]}`"
        elif added and _FOR_ALL_TARGETS.fullmatch(name) and not name.endswith(("SHELL", "SHELLFLAGS")):
            yield f"it now has `{added[0]}`"
        elif silencing := [command for command in added if SILENCES.search(command) or _overrides(name, command, old)]:
            yield f"{name} now has `{silencing[0]}`"


def scripts_run_by(commands: Mapping[str, Iterable[str]]) -> set[str]:
    """`commands` are by the directory that they run in. A program that is the product itself is left out."""
    found: set[str] = set()
    for directory, lines in commands.items():
        for line in lines:
            here = directory
            for command in commands_in(line[:MAX_LINE].replace(";", "\n")):
                if command.startswith("cd "):
                    here = posixpath.join(here, command[3:].strip("\"'"))
                names = [*_PROGRAM.findall(command), *_INTERPRETED.findall(command)]
                paths = (posixpath.normpath(posixpath.join(here, name)) for name in names)
                found |= {path for path in paths if _SHELL_SCRIPT.search(path) or CHECKS.search(path)}
    return found


def is_shell_script(path: str) -> bool:
    return _SHELL_SCRIPT.search(path) is not None


def _overrides(name: str, command: str, old: Collection[str]) -> bool:
    """A further assignment to a variable that a check uses."""
    assigned = _ASSIGNMENT.match(command)
    return bool(assigned and assigned[1] == name and (old or re.search(r"\b(?:true|echo)\b", command)))


def _make_recipes(text: str) -> Recipes:
    """A variable's are its assignments. Of two recipes for one target the last counts, as it does for make."""
    others: Recipes = {}
    recipes: Recipes = {}
    targets, is_new = list[str](), False
    for line in text.replace("\r\n", "\n").replace("\\\n", " ").split("\n"):
        recipe = line if line.startswith("\t") else ""
        if not recipe and (assigned := _ASSIGNMENT.match(line.strip())):
            others.setdefault(assigned[1], []).extend(commands_in(line))
        elif not recipe and (rule := _RULE.match(line.partition("#")[0][:MAX_LINE])):
            targets, is_new, recipe = rule[1].split(), "::" not in line, rule[3] or ""
            needs = commands_in(rule[2]) if "=" in rule[2] else [f"needs {name}" for name in rule[2].split()]
            for target in targets:
                others.setdefault(target, []).extend(needs or [target] * target.startswith("."))
        if commands := commands_in(recipe):
            recipes |= {target: [*([] if is_new else recipes.get(target, [])), *commands] for target in targets}
            is_new = False
    return {name: [*lines, *recipes.get(name, [])] for name, lines in others.items()}
