"""Checks the types in an expression before any run."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, cast, get_args, get_origin

from jmespath.functions import Functions
from pydantic import BaseModel, RootModel

from ..documents.model_errors import suggestion
from ..text import counted, one_line
from .expression_mistakes import slip_in
from .expressions import BadExpression, parse

MAX_EXPRESSION = 10_000

Node = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Shape:
    fields: Mapping[str, "Shape"] | None = None
    """None when any field may exist."""
    element: "Shape | None" = None
    lacks: Callable[[str], str] | None = None
    """The message for a field that is not there."""
    kind: str | None = None
    """What messages call a scalar whose type is known."""


ANY = Shape()
SCALAR = Shape({})
TEXT, NUMBER, BOOLEAN = (Shape({}, kind=kind) for kind in ("text", "a number", "true or false"))
_BY_TYPE: dict[object, Shape] = {str: TEXT, int: NUMBER, float: NUMBER, bool: BOOLEAN}
BY_JSON_TYPE = {"string": TEXT, "integer": NUMBER, "number": NUMBER, "boolean": BOOLEAN}


def record(*names: str, **more: Shape) -> Shape:
    return Shape({**dict.fromkeys(names, SCALAR), **more})


def list_of(element: Shape) -> Shape:
    return Shape({}, element)


@cache
def model_shape(model: type[BaseModel], within: tuple[type[BaseModel], ...] = ()) -> Shape:
    """Of the model as JSON, by alias."""
    custom = model.__pydantic_decorators__.model_serializers or model.model_config.get("extra") == "allow"
    if custom or model in within or RootModel in model.__mro__:
        return ANY
    fields = {
        info.serialization_alias or name: _annotated(info.annotation, (*within, model))
        for name, info in model.model_fields.items()
    }
    return Shape(fields | {info.alias or name: ANY for name, info in model.model_computed_fields.items()})


def _annotated(annotation: Any, within: tuple[type[BaseModel], ...]) -> Shape:
    origin = get_origin(annotation)
    inner = [part for part in get_args(annotation) if part not in (NoneType, ...)]
    if origin is Annotated or (origin in (Union, UnionType) and len(inner) == 1):
        return _annotated(inner[0], within)
    if origin in (list, tuple) and len(inner) == 1:
        return list_of(_annotated(inner[0], within))
    # A duration is a float here, and text in JSON.
    if origin is Literal or annotation is float:
        return SCALAR
    if annotation in (str, int, bool):
        return _BY_TYPE[annotation]
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return model_shape(annotation, within)
    return ANY


def schema_shape(schema: Any) -> Shape:
    """Of JSON that fits a JSON Schema, taking its `properties` for all that is meant to be read."""
    known = cast(dict[str, Any], schema) if isinstance(schema, dict) else {}
    if known.keys() & {"$ref", "allOf", "anyOf", "oneOf", "if", "patternProperties"} or known.get(
        "additionalProperties"
    ):
        return ANY
    match known:
        case {"properties": {**properties}}:
            return Shape({str(name): schema_shape(inner) for name, inner in cast(dict[str, Any], properties).items()})
        case {"type": "array", "items": items}:
            return list_of(schema_shape(items))
        case _:
            return BY_JSON_TYPE.get(str(known.get("type")), ANY)


def check_expression(expression: str, scope: Shape) -> Shape:
    """Raises BadExpression for what cannot work, whatever the values are."""
    if len(expression) > MAX_EXPRESSION:
        raise BadExpression(f"an expression is longer than the limit of {MAX_EXPRESSION:,} characters")
    if slip := slip_in(expression):
        raise BadExpression(f"bad expression: {slip}")
    try:
        return _follow(parse(expression), scope, "")[0]
    except RecursionError:
        raise BadExpression(f"bad expression {one_line(expression, 60)!r}: it is nested too deeply") from None


def _follow(node: Node, shape: Shape, path: str) -> tuple[Shape, str]:
    """What the node yields for a value of that shape. `path` is what messages call the value."""
    children: list[Node] = node["children"]
    match node["type"]:
        case "field":
            return _field(shape, path, node["value"]), f"{path}.{node['value']}".lstrip(".")
        case "current" | "identity":
            return shape, path
        case "subexpression" | "index_expression" | "pipe":
            for child in children:
                shape, path = _follow(child, shape, path)
            return shape, path
        case "index":
            return shape.element or ANY, f"{path}[{node['value']}]"
        case "slice":
            return shape, path
        case "flatten":
            shape, path = _follow(children[0], shape, path)
            element = shape.element or ANY
            return list_of(element.element or element), path
        case "projection" | "filter_projection" | "value_projection":
            shape, path = _follow(children[0], shape, path)
            each = [_follow(child, shape.element or ANY, f"{path}[*]") for child in children[1:]]
            return list_of(each[0][0]), path
        case "literal":
            return _BY_TYPE.get(type(cast(object, node["value"])), ANY), json.dumps(node["value"], ensure_ascii=False)
        case "comparator":
            _check_comparison(*(_follow(child, shape, path) for child in children))
        case "expref":
            _follow(children[0], ANY, path)
        case kind:
            if kind == "function_expression":
                check_call(node["value"], len(children))
            for child in children:
                _follow(child, shape, path)
    return ANY, path


def _field(shape: Shape, path: str, name: str) -> Shape:
    if shape.fields is None:
        return ANY
    if name in shape.fields:
        return shape.fields[name]
    name = one_line(name, 60)
    if shape.lacks:
        raise BadExpression(shape.lacks(name))
    if shape.element:
        raise BadExpression(f'{path} is a list and has no "{name}"; pick from it with [0] or [*]')
    if path.endswith(".stdout"):
        raise BadExpression(f'{path} is text and has no "{name}"; write {path.removesuffix("stdout")}json.{name}')
    raise BadExpression(f'{path} has no "{name}"{suggestion(name, shape.fields)}')


def _check_comparison(left: tuple[Shape, str], right: tuple[Shape, str]) -> None:
    (one, one_name), (other, other_name) = left, right
    if one.kind and other.kind and one.kind != other.kind:
        way = "to_number(), or a number in backticks" if {one, other} == {TEXT, NUMBER} else "values of one type"
        raise BadExpression(
            f"{one_line(one_name, 60)} is {one.kind} and {one_line(other_name, 60)} is {other.kind}, "
            f"which never compare as meant; use {way}"
        )


def check_call(name: str, given: int, functions: type[Functions] = Functions) -> None:
    known = cast(dict[str, dict[str, Any]], vars(functions)["FUNCTION_TABLE"])
    if name not in known:
        raise BadExpression(f'unknown function "{one_line(name, 60)}"{suggestion(name, known)}')
    signature = known[name]["signature"]
    open_ended = signature and signature[-1].get("variadic")
    if given < len(signature) or (given > len(signature) and not open_ended):
        wanted = ("at least " if open_ended else "") + counted(len(signature), "argument")
        raise BadExpression(f"{name}() takes {wanted}, and has {given}")
