"""The config's keys, read from its JSON Schema."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from ...core.config.model import Config
from ...core.documents.fields import seconds
from ...core.times import duration_text
from ...engine.projects.schemas import DURATION, Schema, model_schema
from .markdown import names, table

_MOST_CHOICES = 5
"""A key with more names the usual ones in its description."""
_PAGES = {
    "check": "checks.md",
    "lanes": "boards.md",
    "forge": "forges.md",
    "pull_request": "forges.md",
    "merge": "merging.md",
    "ci": "watcher.md",
    "watch": "watcher.md",
    "agents": "agents.md",
    "sandbox": "sandbox.md",
    "notify": "chat.md",
    "shared": "machines.md",
}


@dataclass(frozen=True)
class Key:
    name: str
    """Dotted, with `[]` for a list's entries and `NAME` for a mapping's."""
    description: str
    default: str
    choices: list[str]
    is_section: bool


def keys() -> list[Key]:
    schema = model_schema(Config)
    return list(_keys_in(schema, "", schema))


def _forms(value: Schema, root: Schema) -> list[Schema]:
    """Each way in which the value may be written."""
    if "$ref" in value:
        return [root["$defs"][value["$ref"].rpartition("/")[2]]]
    if "anyOf" in value:
        return [form for each in value["anyOf"] for form in _forms(each, root)]
    return [value]


def _keys_in(value: Schema, path: str, root: Schema) -> Iterator[Key]:
    forms = _forms(value, root)
    # A mapping that may also be written as a list has the same keys either way.
    for form in [each for each in forms if each.get("type") == "object"] or forms:
        for word, inner in form.get("properties", {}).items():
            name, ways = f"{path}.{word}".lstrip("."), _forms(inner, root)
            is_section = any("properties" in each for each in ways)
            default = "required" if word in form.get("required", ()) else "" if is_section else _default(inner)
            choices = [choice for each in ways for choice in each.get("enum", ())]
            yield Key(name, inner.get("description", ""), default, choices, is_section)
            yield from _keys_in(inner, name, root)
        if "items" in form:
            yield from _keys_in(form["items"], f"{path}[]", root)
        for entry in [form.get("additionalProperties"), *form.get("patternProperties", {}).values()]:
            if entry and entry is not True:
                yield from _keys_in(entry, f"{path}.NAME", root)


def _default(value: Schema) -> str:
    default = value.get("default")
    if default in (None, "", [], {}):
        return ""
    if value.get("format") == DURATION["format"]:
        default = duration_text(seconds(default))
    return f"`{default if isinstance(default, str) else json.dumps(default)}`"


def keys_table() -> str:
    rows: list[list[str]] = []
    for key in keys():
        name, meaning = f"`{key.name}`", key.description
        if 0 < len(key.choices) <= _MOST_CHOICES:
            meaning += f". One of {names(key.choices)}"
        if key.name in _PAGES:
            name = f"[{name}]({_PAGES[key.name]})"
        if "." not in key.name:
            rows.append([f"**{name}**", key.default, meaning])
        elif not key.is_section:
            rows.append([name, key.default, meaning])
    return table(["Key", "Default", "Meaning"], rows)
