"""YAML 1.2 as people type it, read into models, with a line for every problem."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypeVar, cast

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from yaml.reader import ReaderError
from yaml.scanner import ScannerError

from ..errors import Invalid, Problem
from .model_errors import Fault, Place, explained

MAX_DEPTH = 50
MAX_VALUES = 100_000
MAX_CHARACTERS = 4_000_000
MAX_PROBLEMS = 100

Model = TypeVar("Model", bound=BaseModel)

_CONSTANTS: dict[str, Any] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,17})?")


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

    def explain(self, model: type[BaseModel], errors: Iterable[ErrorDetails]) -> list[Problem]:
        return self.problems(explained(model, errors, self.data))

    def problems(self, faults: Iterable[Fault]) -> list[Problem]:
        found = sorted(self.problem(*fault) for fault in islice(faults, MAX_PROBLEMS + 1))
        if len(found) > MAX_PROBLEMS:
            found[-1] = Problem(self.file, found[-1].line, f"stopped at the limit of {MAX_PROBLEMS} problems")
        return found


def read_yaml(text: str, file: str) -> Document:
    document = Document(file)
    try:
        _screen(text, file)
        root = yaml.compose(text, yaml.CBaseLoader)  # pyright: ignore[reportUnknownMemberType]
    except yaml.MarkedYAMLError as error:
        raise Invalid([_syntax_problem(error, text, file)]) from None
    except ReaderError as error:
        line = text.encode().count(b"\n", 0, cast(int, error.position)) + 1  # pyright: ignore[reportUnknownMemberType]
        raise Invalid([Problem(file, line, "not valid YAML: the line has a control character")]) from None
    if root is not None:
        document.data = _value(root, (), document)
    return document


def _syntax_problem(error: yaml.MarkedYAMLError, text: str, file: str) -> Problem:
    # A missing colon, quote or bracket is noticed on a later line than the one that lacks it.
    unfinished = isinstance(error, ScannerError) or " flow " in (error.context or "")
    mark = (unfinished and error.context_mark) or error.problem_mark
    line = mark.line + 1 if mark else 1
    # libyaml reads ahead, and can reach its own higher limit before it hands over the level that breaks ours.
    if "nesting depth" in (error.problem or ""):
        return Problem(file, line, _TOO_DEEP)
    source = "".join(text.splitlines()[line - 1 : line])
    hint = ""
    if "\t" in source:
        hint = "; indent with spaces, not tabs"
    elif "\xa0" in "".join(text.splitlines()[max(line - 2, 0) : line]):
        hint = "; replace the no-break space on this line or the one before with a plain space"
    elif source.startswith("```"):
        hint = "; remove the Markdown fence"
    elif "${{" in source or "*" in source or "[bot]" in source or source.count(": ") > 1:
        hint = "; put the value in quotes"
    return Problem(file, line, f"not valid YAML: {error.problem}{hint}")


def _screen(text: str, file: str) -> None:
    """Refuse what composing would choke on, or silently drop. libyaml parses in a loop, but composes by recursion."""
    depth = values = 0
    for event in cast(Iterable[yaml.Event], yaml.parse(text, yaml.CBaseLoader)):  # pyright: ignore[reportUnknownMemberType]
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        line = event.start_mark.line + 1 if event.start_mark else 1
        if depth > MAX_DEPTH:
            raise Invalid([Problem(file, line, _TOO_DEEP)])
        # A key is an event too.
        values += isinstance(event, yaml.NodeEvent)
        if values > 2 * MAX_VALUES:
            raise Invalid([Problem(file, line, f"more than the limit of {MAX_VALUES:,} values")])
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
        raise Invalid([document.problem(place[:1], _TOO_DEEP)])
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
