"""Which commands a repository's own files imply.

It applies to projects without a config, so a change here reaches running ones. What `init` guesses is in `core/setup/`.
"""

import re
from collections.abc import Callable

from .workspaces import GO, PLACEHOLDER, Read, cargo_test, is_berry, node_script, package_scripts, uv_members, uv_pytest

_NODE = {
    "bun.lock": ("bun", "bun install --frozen-lockfile"),
    "bun.lockb": ("bun", "bun install --frozen-lockfile"),
    "pnpm-lock.yaml": ("pnpm", "pnpm install --frozen-lockfile"),
    "yarn.lock": ("yarn", "yarn install --frozen-lockfile"),
    "package-lock.json": ("npm", "npm ci"),
}
_CHECKS = ("lint", "typecheck", "test")
NODE_LOCKS, PYTHON_LOCKS = tuple(_NODE), ("uv.lock", "poetry.lock")


def detect_commands(exists: Callable[[str], bool], read: Read) -> dict[str, str]:
    """`read` gives empty text for a missing file. A Makefile's targets win, as the project's own way in."""
    found = [go_commands(exists)]
    if exists("Cargo.lock"):
        found.append({"test": cargo_test(read, "--locked")})
    found.append(locked_node_commands(exists, read))
    if exists("uv.lock"):
        found.append(uv_commands(read, "--locked"))
    elif exists("poetry.lock"):
        found.append({"install": "poetry install"} | ({"test": "poetry run pytest"} if _names_pytest(read) else {}))
    return joined(*found) | make_commands(read)


def joined(*ecosystems: dict[str, str]) -> dict[str, str]:
    """A root with several languages has the commands of each."""
    names = dict.fromkeys(name for commands in ecosystems for name in commands)
    return {name: " && ".join(commands[name] for commands in ecosystems if name in commands) for name in names}


def make_commands(read: Read) -> dict[str, str]:
    targets = make_targets(read)
    return {name: f"make {name}" for name in _CHECKS if name in targets}


def make_targets(read: Read) -> list[str]:
    rules: list[str] = re.findall(r"^([\w-][\w \t./-]*+):(?!:*=)", makefile(read), re.MULTILINE)
    return " ".join(rules).split()


def makefile(read: Read) -> str:
    return read("GNUmakefile") or read("makefile") or read("Makefile")


def go_commands(exists: Callable[[str], bool]) -> dict[str, str]:
    return {"test": GO} if exists("go.work") else {"test": "go test ./..."} if exists("go.mod") else {}


def locked_node_commands(exists: Callable[[str], bool], read: Read) -> dict[str, str]:
    if not (lock := next(filter(exists, _NODE), None)):
        return {}
    tool, install = _NODE[lock]
    if tool == "yarn" and (exists(".yarnrc.yml") or is_berry(read)):
        install = "yarn install --immutable"
    return {"install": install} | script_commands(tool, read)


def uv_commands(read: Read, *options: str) -> dict[str, str]:
    install = " ".join(["uv sync", *options, *(["--all-packages"] if uv_members(read) else [])])
    return {"install": install} | ({"test": uv_pytest(read)} if _names_pytest(read) else {})


def script_commands(tool: str, read: Read) -> dict[str, str]:
    scripts = package_scripts(read("package.json"))
    names = [name for name in _CHECKS if name in scripts and PLACEHOLDER not in str(scripts[name])]
    commands = {name: node_script(tool, name, str(scripts[name]), read) for name in names}
    return commands | ({"dev": f"{tool} run dev"} if "dev" in scripts else {})


def _names_pytest(read: Read) -> bool:
    return re.search(r"""["'\n]pytest\b(?!-)""", read("pyproject.toml")) is not None
