"""Which commands a repository's own files imply."""

import json
import re
from collections.abc import Callable
from typing import Any, cast

_NODE = {
    "bun.lock": ("bun", "bun install --frozen-lockfile"),
    "bun.lockb": ("bun", "bun install --frozen-lockfile"),
    "pnpm-lock.yaml": ("pnpm", "pnpm install --frozen-lockfile"),
    "yarn.lock": ("yarn", "yarn install --frozen-lockfile"),
    "package-lock.json": ("npm", "npm ci"),
}
_PYTHON = {"uv.lock": ("uv run", "uv sync --locked"), "poetry.lock": ("poetry run", "poetry install")}
_CHECKS = ("lint", "typecheck", "test")
NODE_LOCKS, PYTHON_LOCKS = tuple(_NODE), tuple(_PYTHON)


def detect_commands(exists: Callable[[str], bool], read: Callable[[str], str]) -> dict[str, str]:
    """`read` gives empty text for a missing file. A Makefile's targets win, as the project's own way in."""
    commands: dict[str, str] = {}
    if exists("go.mod"):
        commands |= {"test": "go test ./..."}
    if exists("Cargo.lock"):
        commands |= {"test": "cargo test --locked"}
    if lock := next(filter(exists, _NODE), None):
        tool, commands["install"] = _NODE[lock]
        if tool == "yarn" and (exists(".yarnrc.yml") or is_berry(read("package.json"))):
            commands["install"] = "yarn install --immutable"
        commands |= script_commands(tool, read("package.json"))
    if lock := next(filter(exists, _PYTHON), None):
        run, install = _PYTHON[lock]
        commands["install"] = " && ".join(filter(None, [commands.get("install"), install]))
        if re.search(r"""["'\n]pytest\b(?!-)""", read("pyproject.toml")):
            commands["test"] = f"{run} pytest"
    makefile = read("GNUmakefile") or read("makefile") or read("Makefile")
    targets = " ".join(re.findall(r"^([\w-][\w \t./-]*+):(?!:*=)", makefile, re.MULTILINE)).split()
    return commands | {name: f"make {name}" for name in _CHECKS if name in targets}


def script_commands(tool: str, package: str) -> dict[str, str]:
    scripts = _scripts(package)
    return {name: f"{tool} run {name}" for name in (*_CHECKS, "dev") if name in scripts}


def is_berry(package: str) -> bool:
    """Whether package.json asks for Yarn 2 or later."""
    return re.search(r'"packageManager"\s*:\s*"yarn@(?![01]\.)', package) is not None


def _scripts(package: str) -> set[str]:
    try:
        scripts = cast(dict[str, Any], json.loads(package)["scripts"])
        # `npm init` writes a test script that always fails.
        return {name for name, command in scripts.items() if "no test specified" not in command}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return set()
