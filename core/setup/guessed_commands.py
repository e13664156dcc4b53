"""Commands for a repository without a lock file. They may be wrong, so they apply only once `init` has written them."""

import re
import shlex
from collections.abc import Collection
from typing import Any, cast

from pathspec import GitIgnoreSpec

from ..checks.detection import (
    NODE_LOCKS,
    PYTHON_LOCKS,
    detect_commands,
    joined,
    make_commands,
    script_commands,
    uv_commands,
)
from ..checks.workspaces import Read, cargo_test, is_berry, toml_table, uv_members

_WITHOUT_LOCK = {
    "npm": "npm install --no-package-lock",
    "pnpm": "pnpm install --no-lockfile",
    "yarn": "yarn install --no-lockfile",
    "bun": "bun install --no-save",
}
_FOR_TESTS = ("dev", "test", "tests", "testing")
_REQUIREMENTS = (
    "requirements.txt",
    *(name.format(x) for x in _FOR_TESTS for name in ("requirements-{}.txt", "requirements_{}.txt")),
    *(name.format(x) for x in _FOR_TESTS for name in ("{}-requirements.txt", "requirements/{}.txt")),
    *(f"{x}/requirements.txt" for x in _FOR_TESTS),
)
_MANIFESTS = ("pyproject.toml", "setup.py", "requirements.txt", "Pipfile")
_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")


def guess_commands(files: Collection[str], read: Read) -> dict[str, str]:
    """Those that go over what `detect_commands` finds. `files` are all of the repository's."""
    detected, guessed = detect_commands(files.__contains__, read), list[dict[str, str]]()
    if "Cargo.toml" in files and "Cargo.lock" not in files:
        guessed.append({"test": cargo_test(read)})
    if "package.json" in files and not any(lock in files for lock in NODE_LOCKS):
        guessed.append(_node(read))
    # A test command that is there already would not use our environment.
    if "test" not in joined(detected, *guessed) and not any(lock in files for lock in PYTHON_LOCKS):
        found = zip(("install", "test"), _python(files, read), strict=True)
        guessed.append(uv_commands(read) if uv_members(read) else {name: line for name, line in found if line})
    wanted = joined(*guessed).keys() - make_commands(read).keys()
    return {name: line for name, line in joined(detected, *guessed).items() if name in wanted}


def _node(read: Read) -> dict[str, str]:
    named = re.search(r'"packageManager"\s*:\s*"(pnpm|yarn|bun)@', read("package.json"))
    if is_berry(read):
        return {"install": "yarn install --no-immutable"} | script_commands("yarn", read)
    tool = named[1] if named else "pnpm" if read("pnpm-workspace.yaml") else "npm"
    hiding = "" if _ignores(read, "node_modules/x") else f" && mkdir -p node_modules && {_hide('node_modules')}"
    return {"install": _WITHOUT_LOCK[tool] + hiding} | script_commands(tool, read)


def _python(files: Collection[str], read: Read) -> tuple[str | None, str | None]:
    """The install and the test command."""
    pyproject = read("pyproject.toml")
    requirements = [name for name in _REQUIREMENTS if name in files]
    settings = "\n".join(map(read, ["pyproject.toml", "setup.cfg", "setup.py", "tox.ini", *requirements]))
    is_named = "pytest.ini" in files or re.search(r"\bpytest\b", settings) is not None
    is_django = "manage.py" in files and not is_named
    if is_named and "poetry" in toml_table(pyproject, "tool"):
        return "poetry install", "poetry run pytest"
    project = toml_table(pyproject, "project")
    groups = [name for name in _FOR_TESTS if name in toml_table(pyproject, "dependency-groups")]
    wanted = [word for name in requirements for word in ("-r", name)] + _own_package(files, pyproject)
    wanted += [word for name in groups for word in ("--group", name)]
    own, of_packages = _tests(files)
    # A package's tests need its dependencies, and only what the root installs could bring those.
    has_tests = (is_named or own) and bool(wanted or not of_packages)
    if has_tests and not is_django:
        wanted.append("pytest")
    if not (wanted and (project or has_tests or is_django or requirements or "setup.py" in files)):
        return None, None
    # The pip that comes with Python may be too old for --group.
    steps = ["python3 -m venv .venv --upgrade-deps" if groups else "python3 -m venv .venv"]
    steps += [] if _ignores(read, ".venv/x") else [_hide(".venv")]
    install = " && ".join([*steps, shlex.join([".venv/bin/pip", "install", "-q", *wanted])])
    python = ".venv/bin/python" if _ignores(read, "x/__pycache__/x.pyc") else ".venv/bin/python -B"
    return install, f"{python} manage.py test" if is_django else f"{python} -m pytest" if has_tests else None


def _tests(files: Collection[str]) -> tuple[bool, bool]:
    """Whether the root has some, and whether a folder with a manifest of its own has."""
    nested = (file.rpartition("/") for file in files if "/" in file and file not in _REQUIREMENTS)
    homes = tuple(f"{home}/" for home, _, name in nested if name in _MANIFESTS)
    inside = {file.startswith(homes) for file in files if _TEST_FILE.search(file)}
    return False in inside, True in inside


def _own_package(files: Collection[str], pyproject: str) -> list[str]:
    project = toml_table(pyproject, "project")
    optional = toml_table(pyproject, "project", "optional-dependencies")
    extras = [name for name in _FOR_TESTS if name in optional]
    in_src = any(name.startswith("src/") and name.endswith(".py") for name in files)
    if "setup.py" in files or "build-system" in toml_table(pyproject) or (project and in_src):
        return ["-e", f".[{','.join(extras)}]" if extras else "."]
    # An application, which setuptools refuses to build as soon as it has two folders.
    lists = [project.get("dependencies"), *(optional[name] for name in extras)]
    return [str(each) for some in lists if isinstance(some, list) for each in cast(list[Any], some) if each != "pytest"]


def _ignores(read: Read, path: str) -> bool:
    try:
        return GitIgnoreSpec.from_lines(read(".gitignore").splitlines()).match_file(path)
    except ValueError:
        return False


def _hide(directory: str) -> str:
    """Else what an agent installs there would be committed as its work."""
    return f"echo '*' > {directory}/.gitignore"
