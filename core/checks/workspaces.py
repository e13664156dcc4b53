"""How each ecosystem runs a command in all members of a workspace. Its plain command tests the root alone."""

import json
import re
import shlex
import tomllib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import yaml

Read = Callable[[str], str]

GO = "go test $(go list -m -f '{{.Path}}/...')"
PLACEHOLDER = "no test specified"
"""`npm init` writes a test script that says so, and always fails."""
_NPM = "npm run {} --workspaces --if-present"
_IN_MEMBERS = {
    "npm": _NPM,
    "pnpm": "pnpm -r --if-present run {}",
    # Yarn 1's own form fails for a member that lacks the script.
    "yarn": _NPM,
    "bun": "bun run --filter '*' --if-present {}",
}
_IN_ALL_OF_BERRY = "yarn workspaces foreach --all run {}"
_WHOLE = {
    "cargo": ("--workspace",),
    "uv": ("--all-packages",),
    "npm": ("--workspaces",),
    "pnpm": ("pnpm -r ",),
    "yarn": ("--workspaces", "foreach --all"),
    "bun": ("--filter '*'",),
}
_DELEGATES = re.compile(r"\b(turbo|nx run-many|lerna run|workspaces)\b|\bpnpm\b.* (-r|--recursive)\b| -ws\b")
_SELECTS = re.compile(r"--(filter|scope|projects|since|affected|include|exclude|ignore|from)\b| -[Fp]\b")
_NO_TESTS = 5
"""pytest's exit code."""


def cargo_test(read: Read, *options: str) -> str:
    whole = ["--workspace"] if "workspace" in toml_table(read("Cargo.toml")) else []
    return " ".join(["cargo test", *options, *whole])


def node_script(tool: str, name: str, script: str, read: Read) -> str:
    """For the root's `script` of that name, which may run those of the members by itself."""
    own, package, members = f"{tool} run {name}", read("package.json"), _node_members(tool, read)
    if not members or (_DELEGATES.search(script) and not _SELECTS.search(script)):
        return own
    # The members that have real tests are then checked as packages.
    if name == "test" and any(PLACEHOLDER in read(f"{member}/package.json") for member in members):
        return own
    if tool == "yarn" and is_berry(read):
        needs_plugin = re.search(r'"packageManager"\s*:\s*"yarn@[23]\.', package)
        return own if needs_plugin and "workspace-tools" not in read(".yarnrc.yml") else _IN_ALL_OF_BERRY.format(name)
    return f"{own} && {_IN_MEMBERS[tool].format(name)}"


def _node_members(tool: str, read: Read) -> list[str]:
    """Patterns of directories."""
    if tool == "pnpm":
        found: Any = _yaml_value(read("pnpm-workspace.yaml"))
    else:
        found = json_object(read("package.json")).get("workspaces")
    found = cast(dict[str, Any], found).get("packages") if isinstance(found, dict) else found
    return [str(each) for each in cast(list[Any], found)] if isinstance(found, list) else []


def is_berry(read: Read) -> bool:
    """Whether the project asks for Yarn 2 or later."""
    asked = re.search(r'"packageManager"\s*:\s*"yarn@(?![01]\.)', read("package.json"))
    return bool(asked or read(".yarnrc.yml"))


def uv_members(read: Read) -> list[str]:
    members = toml_table(read("pyproject.toml"), "tool", "uv", "workspace").get("members")
    return [str(each) for each in cast(list[Any], members)] if isinstance(members, list) else []


def uv_pytest(read: Read) -> str:
    """pytest finds the members' tests by itself, unless the root tells it where to look."""
    if not (members := uv_members(read)):
        return "uv run pytest"
    line = "uv run --all-packages pytest"
    if not any("testpaths" in read(name) for name in ("pyproject.toml", "pytest.ini", "tox.ini", "setup.cfg")):
        return line
    files = " ".join(
        "*".join(part and shlex.quote(part) for part in f"./{each}/pyproject.toml".split("*")) for each in members
    )
    each = f'[ ! -f "$m" ] || (cd "${{m%/*}}" && {line}) || [ $? = {_NO_TESTS} ] || exit'
    return f"{line} && for m in {files}; do {each}; done"


def covers_member(of_the_root: str, of_a_member: str) -> bool:
    return any(mark in of_the_root for mark in _WHOLE.get(of_a_member.partition(" ")[0], ()))


def toml_table(text: str, *keys: str) -> dict[str, Any]:
    """Empty where there is none, or the text is broken."""
    with suppress(ValueError, RecursionError):
        found: Any = tomllib.loads(text)
        for key in keys:
            found = cast(dict[str, Any], found).get(key) if isinstance(found, dict) else None
        return cast(dict[str, Any], found) if isinstance(found, dict) else {}
    return {}


def package_scripts(text: str) -> dict[str, Any]:
    """Of a package.json."""
    return cast(dict[str, Any], found) if isinstance(found := json_object(text).get("scripts"), dict) else {}


def json_object(text: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        return cast(dict[str, Any], found) if isinstance(found := json.loads(text), dict) else {}
    return {}


def _yaml_value(text: str) -> Any:
    """Not by laneherd's own reader, which refuses the anchors that pnpm allows."""
    with suppress(yaml.YAMLError, ValueError, RecursionError):
        return yaml.safe_load(text)
    return None
