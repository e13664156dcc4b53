"""JSON Schemas of the formats as people write them, for editors."""

from collections.abc import Callable, Mapping
from typing import Any, cast

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from ...core.config.model import Config
from ...core.pipelines.pipeline import Pipeline
from ...core.sources.source_format import Source
from ...core.tickets.tracker_board import TrackerFile
from ...sources.files import recipes
from ..steps.registry import StepKind

Schema = dict[str, Any]

DURATION = {"type": "string", "format": "laneherd-duration", "pattern": r"^(\d+(\.\d+)?\s*(ms|s|m|h|d)\s*)+$"}
_EXPRESSION = {"type": "string", "pattern": r"\$\{\{"}
# pydantic describes what a validator returns. These, by name, accept something else.
_ACCEPTED: dict[str, Schema] = {
    "seconds": DURATION,
    "_word": {"type": ["string", "number", "boolean"]},
    "one_or_more": {"type": ["string", "array"]},
    "_amount": {"anyOf": [{"type": "integer"}, {"type": "string", "pattern": r"^\d+(\.\d+)? ?[kKM]$"}]},
}
# And these accept a short form beside it.
_SHORT: dict[str, Schema] = {
    "forge_sections._switch": {"type": "boolean"},
    "forge_sections._command": {"type": "string"},
    "forge_sections._none": {"type": "string"},
    "profile._commas": {"type": "string"},
}


class _AsWritten(GenerateJsonSchema):
    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> Schema:
        function = schema["function"]["function"]
        name = getattr(function, "__name__", "")
        if name in _ACCEPTED:
            return dict(_ACCEPTED[name])
        described = super().function_before_schema(schema)
        short = _SHORT.get(f"{function.__module__.rpartition('.')[2]}.{name}")
        return {"anyOf": [described, dict(short)]} if short else described

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> Schema:
        described = super().default_schema(schema)
        timed = any(each.get("format") == DURATION["format"] for each in described.get("anyOf", [described]))
        if timed and isinstance(described.get("default"), int | float):
            described["default"] = f"{described['default']:g}s"
        return described

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def model_schema(model: type[BaseModel], prefix: str = "") -> Schema:
    """`prefix` keeps its definitions apart from those of other models."""
    schema = model.model_json_schema(schema_generator=_AsWritten, ref_template=f"#/$defs/{prefix}{{model}}")
    return schema | {"$defs": {prefix + name: inner for name, inner in schema.get("$defs", {}).items()}}


def all_schemas() -> dict[str, Schema]:
    from ..steps.catalog import known_steps

    return {
        "pipeline": pipeline_schema(known_steps()),
        "config": config_schema(),
        "source": source_schema(),
        "tracker": tracker_schema(),
    }


def pipeline_schema(kinds: Mapping[str, StepKind]) -> Schema:
    schema = model_schema(Pipeline)
    definitions = schema["$defs"]
    step = definitions["Step"]
    step["properties"]["uses"] = {"enum": sorted(kinds)}
    step["oneOf"] = [{"required": [key]} for key in ("uses", "run", "steps")]
    definitions["Trigger"]["oneOf"] = [{"required": [key]} for key in ("cron", "interval", "event")]
    step["allOf"] = []
    for name, kind in sorted(kinds.items()):
        arguments = model_schema(kind.arguments, f"{name}.")
        _each_value(arguments, _or(_EXPRESSION))
        definitions |= arguments.pop("$defs")
        then = {
            "properties": {"uses": {"description": kind.summary}, "with": arguments},
            "required": ["with"] if arguments.get("required") else [],
        }
        step["allOf"].append({"if": {"properties": {"uses": {"const": name}}, "required": ["uses"]}, "then": then})
    return {"$schema": _AsWritten.schema_dialect, **schema}


def config_schema() -> Schema:
    """A file may leave out or empty any key, since it goes over the user's file and the defaults."""
    schema = model_schema(Config)
    _each_value(schema, _or({"type": "null"}))
    for definition in schema["$defs"].values():
        definition.pop("required", None)
    return {"$schema": _AsWritten.schema_dialect, **schema}


def source_schema() -> Schema:
    schema = model_schema(Source)
    schema["properties"]["recipe"] = {"enum": sorted(recipes())}
    schema["oneOf"] = [{"required": [key]} for key in ("recipe", "http", "command")]
    return {"$schema": _AsWritten.schema_dialect, **schema}


def tracker_schema() -> Schema:
    return {"$schema": _AsWritten.schema_dialect, **model_schema(TrackerFile)}


def _or(alternative: Schema) -> Callable[[Schema], Schema]:
    def widen(value: Schema) -> Schema:
        notes = {key: value.pop(key) for key in ("description", "default") if key in value}
        return {**notes, "anyOf": [value, alternative]}

    return widen


def _each_value(schema: Schema, change: Callable[[Schema], Schema]) -> None:
    """Replace the schema of every property and list item, however deep."""
    for inner in [*schema.get("$defs", {}).values(), *schema.get("anyOf", []), *schema.get("oneOf", [])]:
        _each_value(inner, change)
    holders = [(schema[key], name) for key in ("properties", "patternProperties") for name in schema.get(key, {})]
    for holder, key in [*holders, (schema, "items"), (schema, "additionalProperties")]:
        if isinstance(value := holder.get(key), dict):
            _each_value(cast(Schema, value), change)
            holder[key] = change(cast(Schema, value))
