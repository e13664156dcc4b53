"""Which of a project's checks another one runs anyway."""

import re
from collections.abc import Iterator, Mapping

from ..checks.detection import makefile
from ..checks.workspaces import covers_member
from ..yardstick.scripts import Recipes, commands_in, recipes_in
from .own_commands import RepositoryFiles, without_launcher
from .python_commands import ACTIVATE

_CALLS_SCRIPTS = re.compile(
    r"(?:(?:npm|bun) run(?:-script)?|npm(?= test)|(?:pnpm|yarn)(?: run)?|node --run|run-[sp]|npm-run-all)"
    r"((?: (?:[\w:.][\w:.-]*|-[sp]|--(?:silent|serial|parallel)))+)"
)
_SOME_SCRIPTS = re.compile(r"""(?<= )["']?(?:/\^(\w+:)(?:\.\*)?/|(\w+:)\*)["']?(?!\S)""")
"""`/^test:/` for pnpm, and `test:*` for npm-run-all."""
_CALLS_TARGETS = re.compile(r"(?:make|\$[({]MAKE[)}]|needs)((?: (?:\w[\w./-]*|-s|-j\d*|--no-print-directory))+)")
_UNSURE = re.compile(r"(?:cd|pushd|if|case|while|exit|set \+e)\b|\w+ ?\(\)")
_HIDES_FAILURES = re.compile(r";|\|\||(?<![&>])&(?![&>])")
_CONDITIONAL = re.compile(r"(?ms)^ *if(?:n?eq|n?def)\b.*?(?:^ *endif|\Z)")
_STOPS_AT_A_FAILURE = re.compile(r"(?m)^(?:set|#!\S+) -[a-z]*e")
_TOOL = re.compile(
    r"(?:ruff (?:check|format)|flake8|black|mypy|pyright|go vet|cargo (?:fmt|clippy)|rubocop|standardrb|srb|phpstan"
    r"|psalm|mix (?:format|credo))(?!\S)"
)
_JUDGES_NOTHING = re.compile(r"^(?:black|ruff format|cargo fmt|mix format)\b(?!.*--(?:check|diff))|\||--exit-zero")


def without_repeats(commands: Mapping[str, str], repository: RepositoryFiles) -> dict[str, str | None]:
    """`typecheck` and `lint`, where a part of them is run by another check: the rest, or None."""
    recipes = _Recipes(repository)
    left: dict[str, str | None] = {}
    for name, others in (("typecheck", ("lint", "test")), ("lint", ("test",))):
        ran = {leaf for other in others for leaf in recipes.leaves(_sure(commands.get(other, "")))}
        parts = commands.get(name, "").split(" && ")
        rest = [part for part in parts if not recipes.is_among(part, ran)]
        if rest != parts:
            # A workspace's members are checked as packages where no command of the root does it.
            is_needed = any(part != ACTIVATE and not covers_member(part, part) for part in rest)
            left[name] = " && ".join(rest) if is_needed else None
    return left


class _Recipes:
    def __init__(self, repository: RepositoryFiles) -> None:
        self._repository = repository
        self._targets = recipes_in("Makefile", _CONDITIONAL.sub("", makefile(repository.read)))
        self._scripts = recipes_in("package.json", repository.read("package.json"))

    def is_among(self, command: str, ran: set[str]) -> bool:
        """What a target or a script does has to be run with the same arguments. Of a bare linter, any run will do."""
        if tool := _tool(without_launcher(command)):
            return tool in {_tool(leaf) for leaf in ran if not _JUDGES_NOTHING.search(leaf)}
        needed = set(self.leaves(commands_in(command), whole=True))
        return command != ACTIVATE and bool(needed) and needed <= ran

    def leaves(self, commands: list[str], whole: bool = False) -> Iterator[str]:
        """What they come down to. Unless `whole`, only what is sure to run, and to fail them if it fails."""
        waiting, seen = [*commands], set[str]()
        while waiting:
            if (line := without_launcher(waiting.pop())) in seen:
                continue
            seen.add(line)
            called = self._called(line)
            if called is None or any(recipe != _sure_part(recipe) for recipe in called):
                # What cannot be followed stands for itself.
                yield line
                called = [] if whole else [_sure_part(recipe) for recipe in called or []]
            waiting += [command for recipe in called for command in recipe]

    def _called(self, line: str) -> list[list[str]] | None:
        if found := _CALLS_TARGETS.fullmatch(line):
            return _named(self._targets, found[1], "{}")
        line = _SOME_SCRIPTS.sub(lambda some: self._starting_with(some[1] or some[2]), line)
        if found := _CALLS_SCRIPTS.fullmatch(line):
            # Only npm is sure to run a script's hooks.
            return _named(self._scripts, found[1], "{}", *(("pre{}", "post{}") if line.startswith("npm ") else ()))
        name = re.sub(r"^(?:ba)?sh (?:\./)?", "", line)
        for file in filter(self._repository.has, (name, f"bin/{name}")):
            if _STOPS_AT_A_FAILURE.search(text := self._repository.read(file)):
                return [commands_in(text)]
        return None

    def _starting_with(self, prefix: str) -> str:
        return " ".join(name for name in self._scripts if name.startswith(prefix) and ":" not in name[len(prefix) :])


def _named(recipes: Recipes, words: str, *forms: str) -> list[list[str]] | None:
    names = [word for word in words.split() if not word.startswith("-")]
    if not all(name in recipes for name in names):
        return None
    return [recipes.get(form.format(name), []) for name in names for form in forms]


def _sure(line: str) -> list[str]:
    return _sure_part(commands_in(line))


def _sure_part(commands: list[str]) -> list[str]:
    """Prerequisites have run whatever the recipe then does."""
    if any(map(_HIDES_FAILURES.search, commands)):
        return [command for command in commands if command.startswith("needs ")]
    return commands[: next((at for at, command in enumerate(commands) if _UNSURE.match(command)), None)]


def _tool(line: str) -> str:
    found = _TOOL.match(line)
    return found[0] if found else ""
