"""Which commands judge a change."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..config.check_section import CheckSettings
from ..config.model import Config
from ..documents.patterns import matching
from ..errors import Problem
from .dependents import reached_by
from .packages import KINDS, Tree
from .rules import RuleResult
from .workspaces import covers_member

# A shell's whole script is one argument, which Linux cuts off at 128 KiB.
_MAX_FILES_LENGTH = 25_000
_SLOW = ("typecheck", "test")


@dataclass(frozen=True)
class Command:
    kind: str
    name: str
    line: str
    """For `sh`, at the repository's root."""
    package: str | None = None

    @property
    def is_slow(self) -> bool:
        return self.kind in _SLOW


def for_a_check(config: Config, tree: Tree, changed: Sequence[str], plans: Sequence[str] = ()) -> list[Command]:
    """The quickest first. A command of the root runs for the files that no package's command answers for.

    Ticking a plan along with a package's work is no reason to run the whole repository's tests.
    """
    code = [path for path in changed if path not in plans] or changed
    kinds = [kind for kind in KINDS if not (kind == "lint" and config.check.lint_files)]
    commands = [*_over_files(config.check, tree, changed), *_of_packages(tree, code, kinds)]
    commands += [
        Command(kind, kind, line)
        for kind, line in config.commands.named(*kinds).items()
        if any(tree.owner(path, kind) is None for path in code)
    ]
    commands += [Command("own", name, line) for name, line in own_checks(config.check, changed).items()]
    return sorted(commands, key=lambda command: ("lint", "own", *_SLOW).index(command.kind))


def for_a_lane(config: Config, tree: Tree, changed: Sequence[str]) -> list[dict[str, str]]:
    """Two stages, by name: what installs packages, and the checks.

    They are those of `for_a_check`, all of the root's, and those of the packages that the change reaches.
    """
    of_packages = [*_of_packages(tree, changed, KINDS), *_of_reached(config, tree, changed)]
    homes = {package.installed_in for command in of_packages if (package := tree.package(command.package or ""))}
    installs = {
        f"install in {home}": _in(home, package.commands["install"])
        for home in sorted(homes)
        if (package := tree.package(home)) and "install" in package.commands
    }
    more = {command.name: command.line for command in (*_over_files(config.check, tree, changed), *of_packages)}
    return [installs, config.commands.checks | own_checks(config.check, changed) | more]


def untested_packages(config: Config, tree: Tree, changed: Sequence[str]) -> RuleResult:
    """Those whose changes are left to a root command that seems to know nothing of them."""
    test, own = config.commands.test or "", [check for check in config.check.checks if check.paths]
    claimed = {path for check in own for path in matching(changed, check.paths)}
    around = {tree.project_around(path) for path in changed if path not in claimed and not tree.owner(path, "test")}
    said = " ".join([test, *own_checks(config.check, changed).values()])

    def is_covered(directory: str, manifest: str) -> bool:
        is_named = re.search(rf"(?<![\w-]){re.escape(directory)}(?![\w-])", said)
        return bool(is_named or re.search(r"\bmake\b", test) or (test and tree.exists(manifest)))

    message = "no test command was found for this package; add one to check.checks, or it to check.packages.exclude"
    found = sorted(each for each in around if each and not is_covered(*each))
    return RuleResult("packages", warnings=[Problem(directory, 0, message) for directory, _ in found])


def install_for(config: Config, tree: Tree, command: Command) -> str | None:
    package = tree.package(command.package or "")
    home = package and tree.package(package.installed_in)
    own = home and "install" in home.commands and _in(home.directory, home.commands["install"])
    return own or config.commands.install


def own_checks(check: CheckSettings, changed: Sequence[str]) -> dict[str, str]:
    wanted = [own for own in check.checks if not own.paths or matching(changed, own.paths)]
    return {f"check {own.name}": own.run for own in wanted if own.run}


def with_files(line: str, files: Iterable[str]) -> list[str]:
    """As many commands as it takes to give it all of them."""
    batches: list[str] = []
    for path in files:
        if not batches or len(batches[-1]) > _MAX_FILES_LENGTH:
            batches.append("")
        batches[-1] += f" {_argument(path)}"
    return [line + batch for batch in batches]


def _of_packages(tree: Tree, changed: Sequence[str], kinds: Sequence[str]) -> list[Command]:
    commands: list[Command] = []
    for kind in kinds:
        lines = {owner.directory: owner.commands[kind] for path in changed if (owner := tree.owner(path, kind))}
        commands += [Command(kind, f"{kind} in {place}", _in(place, lines[place]), place) for place in sorted(lines)]
    return commands


def _of_reached(config: Config, tree: Tree, changed: Sequence[str]) -> list[Command]:
    """Less those that the root's command runs anyway."""
    roots, reached = config.commands.checks, reached_by(tree, changed, bool(config.commands.test))
    return [
        Command(kind, f"{kind} in {package.directory}", _in(package.directory, line), package.directory)
        for kind in KINDS
        for package in reached
        if (line := package.commands.get(kind))
        if package.installed_in or not covers_member(roots.get(kind, ""), line)
    ]


def _over_files(check: CheckSettings, tree: Tree, changed: Sequence[str]) -> list[Command]:
    if not check.lint_files:
        return []
    files = filter(tree.exists, matching(changed, check.lint_paths) if check.lint_paths else changed)
    return [
        Command("lint", f"lint files {number}" if number > 1 else "lint files", line)
        for number, line in enumerate(with_files(check.lint_files, files), 1)
    ]


def _in(directory: str, line: str) -> str:
    return f"cd {shlex.quote(f'./{directory}')} && {line}"


def _argument(path: str) -> str:
    """Programs take a name that starts with a dash for an option, and some one with @ for a file of options."""
    return shlex.quote(path if path[0].isalnum() else f"./{path}")
