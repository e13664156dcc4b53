"""The settings of test runners, linters and type checkers, and what an edit does to them."""

import json
import posixpath
import re
from collections.abc import Iterator
from typing import Any, cast

import tomli_w

from ..checks.workspaces import json_object, toml_table
from .scripts import CHECKS
from .source_text import MAX_LINE, Edit, block_at, code_lines, indent

Setting = tuple[str, str]
"""Where it stands, and its value. A list makes one for each of its items."""

_OF_A_RUNNER = (
    r"\.?pytest\.(?:ini|toml)|tox\.(?:ini|toml)|noxfile\.py|\.coveragerc|\.?nextest\.toml|\.rspec|phpunit\.xml(?:\.dist)?"
    r"|(?:jest|vitest|ava|playwright|cypress)(?:\.\w+)?\.(?:config|workspace)\.\w+|karma\.conf\.\w+"
    r"|\.(?:mocharc|taprc|nycrc|c8rc|borp)(?:\.\w+)?"
)
_OF_ANOTHER_TOOL = (
    r"\.?(?:ruff|ty|clippy)\.toml|\.flake8|\.?pylintrc|\.?mypy\.ini|pyrightconfig\.json|\.pre-commit-config\.yaml"
    r"|\.(?:eslint|stylelint|oxlint)(?:rc|ignore)(?:\.\w+)?|eslint\.config\.\w+|biome\.jsonc?|tsconfig(?:\.[\w-]+)?\.json"
    r"|\.golangci\.\w+|\.rubocop(?:_todo)?\.yml|phpstan(?:-baseline)?\.neon(?:\.dist)?"
)
_WHOLE = re.compile(f"{_OF_A_RUNNER}|{_OF_ANOTHER_TOOL}")
_TOOLS = ("pytest", "coverage", "tox", "ruff", "mypy", "pyright", "basedpyright", "pylint", "flake8", "ty")
_PARTS: dict[str, list[tuple[str, ...]]] = {
    "pyproject.toml": [*(("tool", tool) for tool in _TOOLS), ("tool", "poe", "tasks"), ("tool", "pdm", "scripts")],
    "Cargo.toml": [
        *[("lints",), ("workspace", "lints"), ("workspace", "default-members"), ("workspace", "exclude")],
        *[("package", "autotests"), ("lib", "test"), ("lib", "doctest"), ("lib", "harness"), ("profile", "test")],
    ],
    "package.json": [(key,) for key in ("jest", "mocha", "ava", "tap", "nyc", "c8", "eslintConfig", "eslintIgnore")],
}
"""Of the files that also say what to install, and so have to stay as the work has them."""
_LINES = {
    ".npmrc": re.compile(r"script-shell|node-options"),
    ".cargo/config.toml": re.compile(r"runner|cap-lints|^\s*(?:test|clippy) *="),
    "Cargo.toml": re.compile(r"^\s*test *= *false"),
    "build.gradle": (
        _GRADLE := re.compile(r"ignoreFailures|\benabled *= *false|\bexcludeT|\bonlyIf\b|\btest\.exclude")
    ),
    "build.gradle.kts": _GRADLE,
    "pom.xml": re.compile(r"<(?:skipTests|maven\.test\.\w+|testFailureIgnore|skip|excludedGroups)>(?!false)"),
    "conftest.py": re.compile(
        r"^collect_ignore|^def pytest_(?:ignore_collect|collection_modifyitems|runtest\w*|sessionfinish|pyfunc_call)\b"
        r"|^def pytest_(?:cmdline_main|deselected|collection|pycollect_makeitem|report_teststatus)\b"
    ),
}
"""The lines that take tests out, in files that are mostly about something else."""
_SETUP_CFG = re.compile(r"(?m)^\[(?:tool:pytest|flake8|mypy|coverage:|pylint|tox:)[^\n]*\n?(?:(?!\[)[^\n]+\n?|\n)*")
_EXCUSES = re.compile(
    r"(?i)ignore|exclude|skip|omit|disable|deselect|norecurse|allow|suppress|exclusion|\boff\b|overrides\.module"
)
_SELECTS = re.compile(
    r"(?i)\b(?:testpaths|python_(?:files|classes|functions)|test(?:Match|Regex|NamePattern|Runner)|roots|include|files"
    r"|spec|f?grep|(?<!-)select|default-members|passWithNoTests|moduleNameMapper|noCheck|collect-only|stages)\b"
    r"|\bfalse\b|(?:^|[\s\"'=])(?:-[kmp]|--co|--lf|--exit-zero)\b|: *[\"']?(?:0|none|warn|warning|basic)[\"']?$"
)
_HARMLESS = re.compile(
    r"(?i)\b(?:markers|rev|msrv|target|(?:target|python)[-_]?version|minversion|\$schema|lib|paths|types|references|outDir"
    r"|line-length|isort|format|cache[-_]dir|pythonpath)\b"
)


def is_settings_file(path: str) -> bool:
    """One that holds nothing else."""
    return _WHOLE.fullmatch(posixpath.basename(path)) is not None


def is_of_a_runner(path: str, settings: set[Setting]) -> bool:
    """Whether these of its settings are all about running tests."""
    is_whole = re.fullmatch(f"{_OF_A_RUNNER}|conftest\\.py", posixpath.basename(path)) is not None
    return is_whole or all(re.search(r"test|coverage|jest|mocha|ava|tap", place) for place, _ in settings)


def settings_in(path: str, text: str | None) -> set[Setting]:
    name, text = posixpath.basename(path), text or ""
    found: set[Setting] = set()
    if name in _PARTS:
        data = _parsed(name, text)
        found = {each for part in _PARTS[name] for each in _flattened(".".join(part), _at(data, part))}
    elif is_settings_file(path):
        data = toml_table(text) if name.endswith(".toml") else json_object(text)
        found = set(_flattened("", data) if data else _by_indentation(code_lines(text)))
        found = {("ignored", value) for _, value in found} if name.endswith("ignore") else found
    elif name == "setup.cfg":
        found = set(_by_indentation(code_lines("".join(_SETUP_CFG.findall(text)))))
    elif name.startswith("vite.config."):
        lines = code_lines(text)
        blocks = [block_at(lines, at) for at, line in enumerate(lines) if line.lstrip().startswith("test:")]
        found = set(_by_indentation([lines[at] for block in blocks for at in block]))
    if marks := _LINES.get(name) or _LINES.get("/".join(path.split("/")[-2:])):
        lines = code_lines(text)
        blocks = [block_at(lines, at) for at, line in enumerate(lines) if marks.search(line[:MAX_LINE])]
        found |= {("test exclusion", " ".join(lines[at].strip() for at in block)) for block in blocks}
    return {(place, value) for place, value in found if _matters(name, place, value)}


def loosened(before: set[Setting], after: set[Setting]) -> Iterator[str]:
    """Sentences. An excuse that goes, a rule that comes and a longer list of what is checked loosen nothing."""
    places, added, removed = {place for place, _ in before}, sorted(after - before), sorted(before - after)
    for place, value in added:
        is_narrower = _SELECTS.search(f"{place}: {value}") and (place not in places or not _SELECTS.search(place))
        if (_EXCUSES.search(f"{place} {value}") and not _forbids(place, value)) or is_narrower:
            yield f"it now has `{_shown(place, value)}`"
    for place, value in removed:
        if not _EXCUSES.search(f"{place} {value}") or _forbids(place, value):
            yield f"it has lost `{_shown(place, value)}`"


def with_base_settings(path: str, edit: Edit) -> str | None:
    """The work's version of a manifest, with the base's checks. None for a file that is taken whole."""
    name, before, after = posixpath.basename(path), edit.before or "", edit.after
    if after is None or name not in (*_PARTS, "setup.cfg"):
        return None
    if name == "setup.cfg":
        return f"{_SETUP_CFG.sub('', after)}\n{''.join(_SETUP_CFG.findall(before))}"
    old, new = _parsed(name, before), _parsed(name, after)
    for part in _PARTS[name]:
        new = _put(new, part, _at(old, part)) if _at(old, part) != _at(new, part) else new
    if name != "package.json":
        return tomli_w.dumps(new)
    return json.dumps(new | {"scripts": _table(new.get("scripts")) | _table(old.get("scripts"))}, indent=2) + "\n"


def _matters(name: str, place: str, value: str) -> bool:
    """tox and pre-commit also run much that checks nothing, such as the build of the docs."""
    if name.startswith(("tox.", ".pre-commit")) or place.startswith("tool.tox"):
        is_a_check = re.search(r"\b(?:commands|id|entry)$", place) and (CHECKS.match(value) or _SELECTS.search(value))
        return bool(is_a_check or re.search(r"^(?:pytest|flake8)\b|(?:ignore_\w+|exclude|stages|files)$", place))
    return not _HARMLESS.search(place)


def _forbids(place: str, value: str) -> bool:
    """As `disallow_untyped_defs`, and `skipLibCheck: false`."""
    is_off = value.lower() == "false"
    return is_off != bool(re.search(r"disallow|unused_ignores", place)) and value.lower() in ("true", "false")


def _shown(place: str, value: str) -> str:
    return value if place == "test exclusion" else f"{place}: {value}".lstrip(": ")


def _parsed(name: str, text: str) -> dict[str, Any]:
    return json_object(text) if name.endswith(".json") else toml_table(text)


def _table(value: Any) -> dict[str, Any]:
    return cast(dict[str, Any], value) if isinstance(value, dict) else {}


def _at(data: Any, part: tuple[str, ...]) -> Any:
    for key in part:
        data = _table(data).get(key)
    return data


def _put(data: dict[str, Any], part: tuple[str, ...], value: Any) -> dict[str, Any]:
    """None takes it out."""
    inner = _put(_table(data.get(part[0])), part[1:], value) if part[1:] else value
    return {key: each for key, each in (data | {part[0]: inner}).items() if key != part[0] or each is not None}


def _flattened(place: str, value: Any) -> Iterator[Setting]:
    if isinstance(value, dict):
        for key, inner in cast(dict[str, Any], value).items():
            yield from _flattened(f"{place}.{key}".lstrip("."), inner)
    elif isinstance(value, list):
        for item in cast(list[Any], value):
            yield from _flattened(place, item)
    elif value is not None:
        yield from _split(place, value if isinstance(value, str) else str(value).lower())


def _by_indentation(lines: list[str]) -> Iterator[Setting]:
    """For INI, YAML, JSON with comments, and JavaScript."""
    around: list[tuple[int, str]] = []
    for line in lines:
        text = re.sub(r"\s(?:#|//) .*", "", line).strip().removeprefix("- ").rstrip(",;")
        if section := re.fullmatch(r"\[([^\]\"']+)\]", line.rstrip()):
            around = [(-1, section[1])]
            continue
        around = [each for each in around if each[0] < indent(line)]
        keyed = re.match(r"""["']?([\w$@/.*-]+)["']?\s*(?:=|:(?=[\s"'\[{]|$))(?s:(.*))""", text)
        key, value = (keyed[1], keyed[2]) if keyed else ("", text)
        yield from _split(".".join(filter(None, [*(name for _, name in around), key])), value)
        around.append((indent(line), key))


def _split(place: str, value: str) -> Iterator[Setting]:
    """So that a list reads the same on one line as on several."""
    items = re.split(r",|\s(?=-)" if "addopts" in place else ",", value)
    bare = (" ".join(item.split()).strip("[]{}() ") for item in items)
    return (
        (place, item.strip("\"'") if item[0] in "\"'" or item.count(item[-1]) % 2 else item) for item in bare if item
    )
