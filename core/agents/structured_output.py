"""Getting JSON that fits a schema out of an agent's message."""

import json
import re
from typing import Annotated, Any, cast

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.protocols import Validator
from pydantic import AfterValidator
from pydantic_core import from_json
from referencing import Registry

from ..text import listed, one_line


def _valid(schema: dict[str, Any]) -> dict[str, Any]:
    if "${{" not in json.dumps(schema):
        try:
            Draft202012Validator.check_schema(schema)
        except SchemaError as error:
            raise ValueError(f'"schema" is no JSON Schema: {one_line(error.message)}') from None
    return schema


JsonSchema = Annotated[dict[str, Any], AfterValidator(_valid)]


def instruction(schema: dict[str, Any]) -> str:
    return f"Your final message must be JSON and nothing else, valid against this JSON Schema:\n{json.dumps(schema)}"


def structured(message: str, schema: dict[str, Any]) -> Any:
    """The whole message, else its last fenced block, else its outermost braces. Raises ValueError."""
    fenced = re.findall(r"^```[a-z]*\n(.*?)^```", message, re.DOTALL | re.MULTILINE)
    for text in (message, *fenced[-1:], message[message.find("{") : message.rfind("}") + 1]):
        try:
            data = from_json(text, allow_inf_nan=False)
        except ValueError:
            continue
        # With an empty registry, a $ref to an address is never fetched.
        validator = cast(Validator, Draft202012Validator(schema, registry=Registry[Any]()))
        if faults := [f"{fault.json_path}: {fault.message}" for fault in validator.iter_errors(data)]:
            raise ValueError(f"The JSON does not fit the schema:\n{listed(faults, 10)}")
        return data
    raise ValueError("The message is not JSON.")
