"""Which files the formatter is given."""

import re
from collections.abc import Sequence

from ..documents.patterns import matching
from ..merge.lock_files import regenerator
from .commands import with_files
from .packages import is_sample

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


def format_commands(line: str, patterns: Sequence[str], files: Sequence[str]) -> list[str]:
    """`patterns` are check.format_paths. The files go to the last command of the line, unless that finds its own."""
    earlier, _, last = line.rpartition("&&")
    if _FINDS_ITS_OWN.search(last := re.split(r"\|\||;|\n", last)[-1].strip()):
        return [line] if files else []
    endings = next((each for tool, each in _ONLY_FOR.items() if re.search(rf"\b(?:{tool})\b", last)), "").split()
    own = (
        matching(files, patterns)
        if patterns
        else [each for each in files if each.rpartition(".")[2] in endings or not endings]
    )
    # Ruff would format a file that it is given even if its settings exclude that.
    line += " --force-exclude" if re.search(r"\bruff\b(?!.*--force-exclude)", last) else ""
    return with_files(line, own) or ([earlier] if earlier and files else [])


def may_be_formatted(path: str) -> bool:
    """Test data has to stay as it is, and a lock file as its tool writes it."""
    return not (is_sample(path) or regenerator(path, {}) or "__snapshots__/" in path or path.endswith(".snap"))
