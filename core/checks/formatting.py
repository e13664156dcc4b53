"""Which files the formatter is given."""

import re
from collections.abc import Sequence

from ..documents.patterns import matching
from .commands import with_files

_FINDS_ITS_OWN = re.compile(
    r"(?:^|\s)(?:\./)?(?:make|just|task|cargo|mvnw?|gradlew?|tox|nox|go fmt|dotnet format)\b"
    r"|(?:^|\s)(?:npm|pnpm|yarn|bun) (?:run |fmt\b|format\b)|\s\./?(?:\.\.\.)?(?:\s|$)|\*"
)
_ONLY_FOR = {
    "ruff|black|isort|autopep8|yapf": "py pyi ipynb",
    "gofmt|gofumpt|goimports": "go",
    "rustfmt": "rs",
    "shfmt": "sh bash",
    "clang-format": "c cc cpp h hpp",
    "rubocop|standardrb": "rb",
    "mix format": "ex exs",
    "prettier": "js jsx mjs cjs ts tsx mts cts json css scss less html vue md yaml yml",
}
"""Given a file by its name, these take it for their own language, and would ruin it or refuse it."""


def format_commands(line: str, patterns: Sequence[str], changed: Sequence[str]) -> list[str]:
    """`patterns` are check.format_paths. The files go to the last command of the line, unless that finds its own."""
    last = re.split(r"&&|\|\||;|\n", line)[-1].strip()
    endings = next((each for tool, each in _ONLY_FOR.items() if re.search(rf"\b(?:{tool})\b", last)), "").split()
    usual = [path for path in changed if not endings or path.rpartition(".")[2] in endings]
    files = matching(changed, patterns) if patterns else usual
    if _FINDS_ITS_OWN.search(last):
        return [line] if changed else []
    return with_files(line, files)
