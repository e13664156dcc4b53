"""The steps described from their declarations, for `laneherd steps` and the manual."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...engine.projects.schemas import DURATION, Schema, model_schema
from ...engine.steps.registry import StepKind
from ...engine.steps.run import RUN
from .output import table

_TYPES = {"string": "text", "array": "list", "object": "mapping"}
_RUN = "Run a command: text goes to `sh`, and a list is a program and its arguments. Its keys stand on the step itself."
_LANE = "Only in a lane."


@dataclass(frozen=True)
class DescribedField:
    name: str
    type: str
    description: str
    required: bool
    default: Any
    secret: bool

    @property
    def notes(self) -> str:
        default = self.default if isinstance(self.default, str) else json.dumps(self.default)
        sentences = [
            self.description.removesuffix("."),
            "Required" if self.required else "",
            "" if self.default in (None, "", [], {}) else f"Default: `{default}`",
            "May hold `${{ secrets.NAME }}`" if self.secret else "",
        ]
        return " ".join(f"{sentence}." for sentence in sentences if sentence)


@dataclass(frozen=True)
class Described:
    name: str
    summary: str
    needs_lane: bool
    arguments: list[DescribedField]
    yields: list[DescribedField]

    @property
    def about(self) -> str:
        return f"{self.summary} {_LANE}" if self.needs_lane else self.summary


def described(kinds: Mapping[str, StepKind]) -> list[Described]:
    return [_describe(name, kind) for name, kind in sorted({**kinds, "run": RUN}.items())]


def _describe(name: str, kind: StepKind) -> Described:
    taken, given = model_schema(kind.arguments), kind.result.model_json_schema(mode="serialization")
    arguments = [
        DescribedField(
            key,
            _type(value, taken),
            _about(value),
            key in taken.get("required", ()),
            value.get("default"),
            key in kind.secret,
        )
        for key, value in taken.get("properties", {}).items()
    ]
    yields = [
        DescribedField(key, _type(value, given), _about(value), False, None, False)
        for key, value in given.get("properties", {}).items()
    ]
    return Described(name, _RUN if kind is RUN else kind.summary, kind.needs_lane, arguments, yields)


def _about(value: Schema) -> str:
    return " ".join(value.get("description", "").split())


def _type(value: Schema, root: Schema) -> str:
    if "$ref" in value:
        value = root["$defs"][value["$ref"].rpartition("/")[2]]
        if "properties" in value:
            return f"mapping ({', '.join(value['properties'])})"
    if "anyOf" in value:
        return " or ".join(dict.fromkeys(_type(each, root) for each in value["anyOf"] if each.get("type") != "null"))
    if "enum" in value or "const" in value:
        return " or ".join(f"`{choice}`" for choice in value.get("enum") or [value["const"]])
    if value.get("format") == DURATION["format"]:
        return "duration"
    if value.get("items"):
        return f"list of {_type(value['items'], root)}"
    name = value.get("type", "any")
    return _TYPES.get(name, name) if isinstance(name, str) else "text"


def listing(steps: list[Described]) -> str:
    def names(title: str, values: list[DescribedField]) -> list[list[str]]:
        return [["", f"  {title}: {', '.join(value.name for value in values)}"]] if values else []

    rows = [
        row
        for step in steps
        for row in ([step.name, step.about], *names("takes", step.arguments), *names("yields", step.yields))
    ]
    return table(rows, indent="")


def details(step: Described) -> str:
    parts = [f"{step.name}: {step.about}"]
    for title, values in (("Takes", step.arguments), ("Yields", step.yields)):
        if values:
            parts.append(f"{title}:\n" + table([[value.name, value.type, value.notes] for value in values]))
    return "\n\n".join(parts)
