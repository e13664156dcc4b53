"""The dependencies that a manifest names."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any, cast

from ..checks.workspaces import json_object, toml_table

_BY_LINE = {
    r"(?:.*[-_.])?requirements(?:[-_.].*)?\.(?:txt|in)": r"^(?!https?:|git\+)([A-Za-z0-9][\w.-]*)",
    r"go\.mod": r"^(?:require|\t) ?([\w.-]+\.\w+/\S+) v\S+\s*$",
    "Gemfile": r"""^\s*gem ["']([^"']+)""",
    r"pom\.xml": r"<dependency>\s*(?:<groupId>[^<]*</groupId>\s*)?<artifactId>([^<]+)",
    r"build\.gradle(?:\.kts)?": r"""^\s*\w*(?:[Ii]mplementation|[Aa]pi|Only)[ (]+["']([^:"']+:[^:"']+)""",
}
_HOLDS_THEM = re.compile(r"(?i)(?:dev|optional|peer|build)?-?dependencies|dependency-groups|require(?:-dev)?")


def dependencies_in(path: str, text: str | None) -> set[str]:
    name = posixpath.basename(path)
    if not text:
        return set()
    if name in ("package.json", "composer.json"):
        return set(_named(json_object(text)))
    if name in ("pyproject.toml", "Cargo.toml"):
        return set(_named(toml_table(text)))
    patterns = (line for file, line in _BY_LINE.items() if re.fullmatch(file, name))
    return {found for pattern in patterns for found in re.findall(pattern, text, re.MULTILINE)}


def _named(table: dict[str, Any], is_list_of_them: bool = False) -> Iterator[str]:
    for key, value in table.items():
        holds_them = _HOLDS_THEM.fullmatch(key) is not None
        if isinstance(value, list) and (holds_them or is_list_of_them):
            requirements = (re.match(r"[\w.-]+", each) for each in cast(list[Any], value) if isinstance(each, str))
            yield from (found[0].lower() for found in requirements if found)
        elif is_list_of_them:
            yield key
        elif isinstance(value, dict):
            yield from _named(cast(dict[str, Any], value), holds_them)
