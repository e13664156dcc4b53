"""What a project runs by itself, in CI, tox and its Makefile. That shows which checks it means to pass."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any, cast

import yaml
from pathspec import GitIgnoreSpec

from ..checks.detection import makefile
from ..checks.workspaces import Read
from ..yardstick.ci_files import is_ci_file
from ..yardstick.source_text import MAX_LINE

_RUNNER = re.compile(
    r"(?:(?:uv|poetry|pdm|pipenv) run(?: --(?:group|extra|with) \S+| --[\w=-]+)*|bundle exec|npx|@?php"
    r"|(?!-)\S*(?:python[\d.]*|PYTHON[)}]) -m) "
)
_FOLDER = re.compile(r"^(?:(?!-)\S*bin/|\./|\$[({]\w+[)}]/?(?=\w))")
_FORGIVEN = re.compile(r"^-|\|\||--exit-zero")
_PLAIN = re.compile(r"(?!.*--(?:fix|unsafe|output|install|junit|\S*report))[\w ./=,:-]*")
_MAY_FAIL = ("continue-on-error", "allow_failure")


@dataclass(frozen=True)
class RepositoryFiles:
    files: Collection[str]
    read: Read

    def has(self, *names: str) -> bool:
        return any(name in self.files for name in names)

    def named(self, pattern: str) -> list[str]:
        return sorted(filter(re.compile(pattern).fullmatch, self.files))

    def ignores(self, path: str) -> bool:
        try:
            return GitIgnoreSpec.from_lines(self.read(".gitignore").splitlines()).match_file(path)
        except ValueError:
            return False

    def hiding(self, directory: str) -> list[str]:
        """The command, if it takes one, that keeps what an agent installs there from being committed as its work."""
        return [] if self.ignores(f"{directory}/x") else [f"echo '*' > {directory}/.gitignore"]

    def runs(self, pattern: str) -> list[str]:
        """Its commands that begin so and have to pass, without what launches them."""
        return [line for line, has_to_pass in self._commands if has_to_pass and _begins(line, pattern)]

    def plain_run(self, pattern: str) -> str | None:
        """The first of those that changes no file, and needs nothing that only CI or make would give it."""
        return next(filter(_PLAIN.fullmatch, self.runs(pattern)), None)

    def means_to_pass(self, tool: str, is_configured: bool) -> bool:
        """Its settings are proof enough, unless the project runs the tool and lets it fail."""
        return bool(self.runs(tool)) or (is_configured and not any(_begins(line, tool) for line, _ in self._commands))

    @cached_property
    def _commands(self) -> list[tuple[str, bool]]:
        scripts: list[tuple[str, bool]] = []
        for file in sorted(filter(is_ci_file, self.files)):
            with suppress(yaml.YAMLError, ValueError, RecursionError):
                scripts += _scripts_of_ci(yaml.load(self.read(file), yaml.BaseLoader), True, set())
        scripts += [(script, True) for script in re.findall(r"(?m)^commands *=(.*(?:\n\s.*)*)", self.read("tox.ini"))]
        scripts += [(line, True) for line in re.findall(r"(?m)^\t(.*(?:\\\n.*)*)", makefile(self.read))]
        return [
            (without_launcher(line.lstrip("- ")), has_to_pass and not _FORGIVEN.search(line))
            for script, has_to_pass in scripts
            for line in takewhile(lambda line: not line.startswith("cd "), _lines(script))
        ]


def _lines(script: str) -> list[str]:
    lines = re.split(r"\n|&&", script.replace("\\\n", " ").replace("{posargs}", ""))
    return [" ".join(line.split()).removeprefix("@") for line in lines if len(line) <= MAX_LINE]


def without_launcher(line: str) -> str:
    """`uv run mypy src`, `python -m mypy src` and `.venv/bin/mypy src` are all `mypy src`."""
    while launcher := _RUNNER.match(line):
        line = line[launcher.end() :]
    return _FOLDER.sub("", line)


def _begins(line: str, pattern: str) -> bool:
    return re.match(rf"(?:{pattern})(?!\S)", line) is not None


def _scripts_of_ci(node: Any, has_to_pass: bool, seen: set[int]) -> Iterator[tuple[str, bool]]:
    """Those that run at the root. `seen` keeps aliases from multiplying the work."""
    if isinstance(node, str | None) or id(node) in seen:
        return
    seen.add(id(node))
    keys: dict[Any, Any] = cast(dict[Any, Any], node) if isinstance(node, dict) else dict(enumerate(list[Any](node)))
    if "working-directory" in keys or "working-directory" in _inside(keys, "defaults", "run"):
        return
    has_to_pass = has_to_pass and all(keys.get(key, "false") == "false" for key in _MAY_FAIL)
    for key, inner in keys.items():
        if key in ("run", "script", "command"):
            lines = cast(list[Any], inner) if isinstance(inner, list) else [inner]
            yield "\n".join(line for line in lines if isinstance(line, str)), has_to_pass
        yield from _scripts_of_ci(inner, has_to_pass, seen)


def _inside(keys: dict[Any, Any], *path: str) -> dict[Any, Any]:
    for key in path:
        keys = cast(dict[Any, Any], inner) if isinstance(inner := keys.get(key), dict) else {}
    return keys
