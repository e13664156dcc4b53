"""A pipeline's inputs."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal, Self

from pydantic import model_validator

from ..documents.fields import Format
from ..documents.model_errors import suggestion
from ..text import one_line

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "list": (list,),
    "object": (dict,),
}


class Input(Format):
    type: Literal["string", "integer", "number", "boolean", "array", "list", "object"] = "string"
    default: Any = None
    description: str | None = None

    @property
    def required(self) -> bool:
        return "default" not in self.model_fields_set

    @model_validator(mode="after")
    def _default_fits(self) -> Self:
        if self.default is not None:
            self.accept("default", self.default)
        return self

    def accept(self, name: str, value: Any) -> Any:
        """Text, as from the command line, is read as JSON for every type but `string`."""
        if self.type == "string" and type(value) in (int, float):
            return str(value)
        read = value
        if self.type != "string" and isinstance(value, str):
            with suppress(ValueError, RecursionError):
                read = json.loads(value, parse_constant=str)
        if type(read) not in _TYPES[self.type]:
            like = ', such as ["a", "b"]' if self.type in ("array", "list") else ""
            raise ValueError(
                f'"{name}" must be of the type {self.type}{like}, and is {one_line(json.dumps(value), 60)}'
            )
        return read


def resolve_inputs(declared: Mapping[str, Input], given: Mapping[str, Any]) -> dict[str, Any]:
    """Raises ValueError for the first that is unknown, missing or of the wrong type."""
    if unknown := [name for name in given if name not in declared]:
        raise ValueError(f'unknown input "{one_line(unknown[0], 60)}"{suggestion(unknown[0], declared)}')
    values = {name: wanted.default if given.get(name) is None else given[name] for name, wanted in declared.items()}
    if missing := [name for name, value in values.items() if value is None and declared[name].required]:
        raise ValueError(f'the input "{missing[0]}" is missing')
    return {name: None if value is None else declared[name].accept(name, value) for name, value in values.items()}
