"""YAML 1.2 as people type it, read into models, with a line for every problem."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, TypeVar, cast, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from yaml.reader import ReaderError
from yaml.scanner import ScannerError

from .errors import Invalid, Problem

MAX_DEPTH = 50
MAX_VALUES = 100_000
MAX_CHARACTERS = 4_000_000

Place = tuple[str | int, ...]
Model = TypeVar("Model", bound=BaseModel)

_CONSTANTS: dict[str, Any] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,17})?")
_EXPECTED = {
    "string_type": "text",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "tuple_type": "a list",
    "list_type": "a list",
    "dict_type": "keys with values",
    "model_type": "keys with values",
}


@dataclass
class Document:
    file: str
    data: Any = None
    lines: dict[Place, int] = field(default_factory=dict[Place, int])
    characters: int = 0
    """In its keys and values, with aliases spelled out."""

    def problem(self, place: Place, message: str) -> Problem:
        while place and place not in self.lines:
            place = place[:-1]
        return Problem(self.file, self.lines.get(place, 1), message)

    def read(self, model: type[Model]) -> Model:
        try:
            return model.model_validate({} if self.data is None else self.data)
        except ValidationError as error:
            raise Invalid(self.explain(model, error.errors())) from None

    def explain(self, model: type[BaseModel], errors: Iterable[ErrorDetails], at: Place = ()) -> list[Problem]:
        return [self.problem((*at, *error["loc"]), _message(model, error)) for error in errors]


def read_yaml(text: str, file: str) -> Document:
    document = Document(file)
    try:
        _screen(text, file)
        root = yaml.compose(text, yaml.BaseLoader)  # pyright: ignore[reportUnknownMemberType]
    except yaml.MarkedYAMLError as error:
        raise Invalid([_syntax_problem(error, text, file)]) from None
    except ReaderError as error:
        line = text.count("\n", 0, cast(int, error.position)) + 1  # pyright: ignore[reportUnknownMemberType]
        raise Invalid([Problem(file, line, "not valid YAML: the line has a control character")]) from None
    except (ValueError, OverflowError):
        # PyYAML hands the number of a \U escape to chr() unchecked.
        raise Invalid([Problem(file, 1, r"not valid YAML: a \U escape names no character")]) from None
    if root is not None:
        document.data = _value(root, (), document)
    return document


def suggestion(word: str, known: Iterable[str]) -> str:
    known = sorted(known)
    if close := get_close_matches(word, known, n=1):
        return f'; did you mean "{close[0]}"?'
    return f"; choose from {', '.join(known)}" if known else ""


def _syntax_problem(error: yaml.MarkedYAMLError, text: str, file: str) -> Problem:
    # A missing colon, quote or bracket is noticed on a later line than the one that lacks it.
    unfinished = isinstance(error, ScannerError) or " flow " in (error.context or "")
    mark = (unfinished and error.context_mark) or error.problem_mark
    line = mark.line + 1 if mark else 1
    source = "".join(text.splitlines()[line - 1 : line])
    hint = ""
    if "\t" in source:
        hint = "; indent with spaces, not tabs"
    elif "${{" in source or "*" in source or source.count(": ") > 1:
        hint = "; put the value in quotes"
    return Problem(file, line, f"not valid YAML: {error.problem}{hint}")


def _screen(text: str, file: str) -> None:
    """Refuse what composing would choke on, or silently drop."""
    depth = 0
    for event in cast(Iterable[yaml.Event], yaml.parse(text, yaml.BaseLoader)):  # pyright: ignore[reportUnknownMemberType]
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        line = event.start_mark.line + 1 if event.start_mark else 1
        if depth > MAX_DEPTH:
            raise Invalid([Problem(file, line, f"nested deeper than the limit of {MAX_DEPTH} levels")])
        # Read as tags, `if: !lane.last` would be no condition and `test: ! grep x` the opposite command.
        if getattr(event, "tag", None):
            raise Invalid([Problem(file, line, "YAML reads a leading ! as a tag; put the value in quotes")])


def _text(node: yaml.ScalarNode, place: Place, document: Document) -> str:
    document.characters += len(node.value)
    if document.characters > MAX_CHARACTERS:
        message = f"more than the limit of {MAX_CHARACTERS:,} characters, aliases included"
        raise Invalid([document.problem(place[:1], message)])
    return node.value


def _value(node: yaml.Node, place: Place, document: Document) -> Any:
    document.lines.setdefault(place, node.start_mark.line + 1)
    if len(document.lines) > MAX_VALUES:
        raise Invalid([document.problem(place[:1], f"more than the limit of {MAX_VALUES:,} values, aliases included")])
    if len(place) > MAX_DEPTH:
        raise Invalid([document.problem(place[:1], f"nested deeper than the limit of {MAX_DEPTH} levels")])
    if isinstance(node, yaml.ScalarNode):
        text = _text(node, place, document)
        return text if node.style else _scalar(text)
    if isinstance(node, yaml.SequenceNode):
        return [_value(item, (*place, index), document) for index, item in enumerate(node.value)]
    mapping: dict[str, Any] = {}
    for key, value in node.value:
        line = key.start_mark.line + 1
        if not isinstance(key, yaml.ScalarNode):
            raise Invalid([Problem(document.file, line, "a key must be text; quote a value that starts with {")])
        if _text(key, place, document) in mapping:
            first = document.lines[*place, key.value]
            raise Invalid([Problem(document.file, line, f'duplicate key "{key.value}", first on line {first}')])
        document.lines[*place, key.value] = line
        mapping[key.value] = _value(value, (*place, key.value), document)
    return mapping


def _scalar(text: str) -> Any:
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if not _NUMBER.fullmatch(text):
        return text
    # 3.10 stays text, as 010 does: it is a version more often than a number, and a number field still accepts it.
    number = float(text) if "." in text else int(text)
    return number if str(number) == text else text


def _message(model: type[BaseModel], error: ErrorDetails) -> str:
    place = error["loc"]
    name = next((part for part in reversed(place) if isinstance(part, str) and part != "[key]"), "the file")
    if error["type"] == "extra_forbidden":
        return f'unknown key "{name}"{suggestion(name, _keys(model, place[:-1]))}'
    if error["type"] == "missing":
        return f'"{name}" is missing'
    if error["type"] == "value_error":
        return error["msg"].removeprefix("Value error, ")
    if error["type"] in _EXPECTED:
        return f'"{name}" must be {_EXPECTED[error["type"]]}'
    return f'"{name}" {error["msg"].removeprefix("Input ").removeprefix("String ")}'


def _keys(model: type[BaseModel], place: Place) -> list[str]:
    """The keys that are valid at `place`."""
    fields = {info.alias or name: info for name, info in model.model_fields.items()}
    for index, part in enumerate(place):
        if part in fields and (inner := _model_in(fields[str(part)].annotation)):
            return _keys(inner, place[index + 1 :])
    return list(fields)


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
