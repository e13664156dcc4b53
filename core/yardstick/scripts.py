"""The commands behind a check: Makefile targets, package scripts, and the scripts that those run."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from ..checks.workspaces import PLACEHOLDER, package_scripts
from .source_text import MAX_LINE

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
"""In the order in which make looks for them."""
Recipes = dict[str, list[str]]
"""Commands, by the name of their target, script or variable."""

CHECKS = re.compile(
    r"(?i)(?<![a-z])(?:\w*tests?|\w*lint|\w*checks?|spec|rspec|verify|vet|unit|cov|coverage|types|tsc|jest|mocha|ava"
    r"|tap|tox|nox|ruff|mypy|pyright|flake8|clippy|rubocop|biome|playwright|cypress|pre-commit)(?![a-z])"
)
_SILENCES = re.compile(
    r"\|\| *(?:true\b|:|exit 0|echo\b)|(?:^|; *)(?:exit 0|exit$|true$)|\bset \+e|^[@+]*-(?! )"
    r"|ignore_error|ADDOPTS|GOFLAGS"
)
_RUNS_ALL = re.compile(r"\b(?:make|just|run) ci\b|\b(?:gradlew?|mvnw?) .*\b(?:build|package)\b|\bci\.sh\b")
_NO_CHECK = re.compile(
    r"(?:sudo |python\S* -m )?(?:echo|printf|cd|export|git|cp|mv|rm|mkdir|cat|ls|curl|wget|apt\S*|brew"
    r"|docker pull|find)\b"
    r"|.*\b(?:install|add|sync)\b|actions/|.*(?:setup|upload|download|cache|report)[\w-]*@|[\w.-]+ *[:+?]*=\s"
)
_JUDGES_NOTHING = re.compile(
    r"(?i)(?<![a-z])(?:(?:pre|post)?(?:build|install|publish\w*|version|release|pack)|prepare|deps|setup|venv"
    r"|gen\w*|compile|dist|docs?|clean|watch|fix|dev|start|update|format|fmt|bench\w*)(?![a-z])|[./]"
)
"""What a check has built first is the work's to change, and so is what only a person runs."""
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


def runs_a_check(command: str) -> bool:
    return not _NO_CHECK.match(command) and bool(CHECKS.search(command) or _RUNS_ALL.search(command))


def has_recipes(path: str) -> bool:
    return posixpath.basename(path) in (*MAKEFILES, "justfile", "package.json") or path.endswith(".mk")


def recipes_in(path: str, text: str) -> Recipes:
    if not path.endswith(".json"):
        return _make_recipes(re.sub(r"(?m)^ +", "\t", text) if path.endswith("justfile") else text)
    return {
        name: commands_in(str(line)) for name, line in package_scripts(text).items() if PLACEHOLDER not in str(line)
    }


def of_checks(recipes: Recipes, lines: Iterable[str], known: Iterable[str] = ()) -> Recipes:
    """Those that the project's commands, in `lines`, lead to, and those that run a check by the look of them."""
    waiting = [*known, *(name for line in lines if _RUNS_OTHERS.search(line) for name in _NAME.findall(line))]
    for name, commands in recipes.items():
        is_one = CHECKS.search(name) or any(runs_a_check(each) for each in commands if not each.startswith("needs "))
        if _FOR_ALL_TARGETS.fullmatch(name) or (is_one and not _JUDGES_NOTHING.search(name)):
            waiting.append(name)
    found: Recipes = {}
    while waiting:
        if (name := waiting.pop()) in recipes and name not in found:
            found[name] = recipes[name]
            waiting += [f"pre{name}", f"post{name}"]
            for command in recipes[name]:
                waiting += re.findall(r"\$[({]([\w.-]+)", command)
                if command.startswith("needs ") or _RUNS_OTHERS.search(command):
                    waiting += [each for each in _NAME.findall(command) if not _JUDGES_NOTHING.search(each)]
    return found


def weakened(before: Recipes, after: Recipes) -> Iterator[str]:
    """Sentences."""
    for name in before | after:
        old, new = dict.fromkeys(before.get(name, ())), dict.fromkeys(after.get(name, ()))
        added = [command for command in new if command not in old]
        if lost := [command for command in old if command not in new]:
            yield f"{name} has `{added[0]}` in place of `{lost[0]}`" if added else f"{name} has lost `{lost[0]}`"
        elif added and _FOR_ALL_TARGETS.fullmatch(name) and not name.endswith(("SHELL", "SHELLFLAGS")):
            yield f"it now has `{added[0]}`"
        elif silencing := [each for each in added if (old and _SILENCES.search(each)) or _overrides(name, each, old)]:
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


def is_named_like_a_check(path: str) -> bool:
    """Of a script that only CI may run, or a file that is read as one."""
    name = posixpath.basename(path)
    return name in ("Taskfile.yml", "Taskfile.yaml") or (name.endswith(".sh") and runs_a_check(name))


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
                # A special target, such as .IGNORE, has its effect by being there.
                others.setdefault(target, []).extend([target] if target[0] == "." and not needs else needs)
        if commands := commands_in(recipe):
            recipes |= {target: [*([] if is_new else recipes.get(target, [])), *commands] for target in targets}
            is_new = False
    return {name: [*lines, *recipes.get(name, [])] for name, lines in others.items()}
