"""JSON and YAML as one kind of tree, whose values know where they stand in the text."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, Self

import yaml

from ..errors import Invalid, Problem
from ..text import plain, without_surrogates
from .yaml_file import MAX_DEPTH, read_yaml

_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}]|[^][{}\s,:"\ufeff]+')
_NULLS = ("", "~", "null", "Null", "NULL")


@dataclass
class Value:
    kind: Literal["text", "null", "list", "mapping"]
    start: int
    end: int
    line: int
    text: str = ""
    """A number, `true` and `false` are text too."""
    items: list[Self] = field(default_factory=list[Self])
    fields: dict[str, Self] = field(default_factory=dict[str, Self])

    def text_of(self, key: str) -> str:
        return self.fields[key].text.strip() if key in self.fields else ""

    def items_of(self, key: str) -> list[Self]:
        """A single value counts as a list of one."""
        found = self.fields.get(key)
        if found is None or found.kind == "null" or (found.kind == "text" and not found.text.strip()):
            return []
        return found.items if found.kind == "list" else [found]


class _Source:
    def __init__(self, text: str, file: str) -> None:
        self.file = file
        self._line_starts = [0, *(end.end() for end in re.finditer(r"\r\n|\r|\n", text))]

    def line_at(self, index: int) -> int:
        return bisect_right(self._line_starts, index)

    def invalid(self, index: int, message: str) -> Invalid:
        return Invalid([Problem(self.file, self.line_at(index), message)])

    def value(self, kind: Literal["text", "null", "list", "mapping"], start: int, end: int, text: str = "") -> Value:
        return Value(kind, start, end, self.line_at(start), plain(text))


def located_json(text: str, file: str) -> Value:
    source = _Source(text, file)
    try:
        json.loads(re.sub("^\ufeff", " ", text), parse_int=str)
    except json.JSONDecodeError as error:
        raise _not_json(source, text, error) from None
    except RecursionError:
        raise source.invalid(0, f"nested deeper than the limit of {MAX_DEPTH} levels") from None
    tokens = _JSON_TOKEN.finditer(text)
    return _json_value(next(tokens), tokens, source, 0)


def _not_json(source: _Source, text: str, error: json.JSONDecodeError) -> Invalid:
    before, rest = text[: error.pos].rstrip(), text[error.pos :].lstrip()
    if before.endswith(",") and rest.startswith(("]", "}")):
        return source.invalid(len(before) - 1, "not valid JSON: remove the comma after the last item")
    hint = ""
    if rest.startswith(("//", "/*")):
        hint = "; remove the comment"
    elif rest.startswith("```"):
        hint = "; remove the Markdown fence"
    elif rest.startswith("<<<<<<<"):
        hint = "; resolve the conflict"
    elif rest.startswith(("\u201c", "\u201d", "'")):
        hint = '; use plain " quotes'
    cause = re.sub(r"(?: starting)? at$", "", error.msg)
    return source.invalid(error.pos, f"not valid JSON at column {error.colno}: {cause[0].lower()}{cause[1:]}{hint}")


def _json_value(token: re.Match[str], tokens: Iterator[re.Match[str]], source: _Source, depth: int) -> Value:
    if token[0] == "null":
        return source.value("null", *token.span())
    if token[0] not in ("[", "{"):
        text = json.loads(token[0]) if token[0][0] == '"' else token[0].removesuffix(".0")
        return source.value("text", *token.span(), text)
    if depth > MAX_DEPTH:
        raise source.invalid(token.start(), f"nested deeper than the limit of {MAX_DEPTH} levels")
    value = source.value("list" if token[0] == "[" else "mapping", *token.span())
    while (token := next(tokens))[0] not in ("]", "}"):
        if value.kind == "list":
            value.items.append(_json_value(token, tokens, source, depth + 1))
        else:
            key = _json_value(token, tokens, source, depth).text
            value.fields[key] = _json_value(next(tokens), tokens, source, depth + 1)
    value.end = token.end()
    return value


def located_yaml(text: str, file: str) -> Value:
    source = _Source(text, file)
    text = without_surrogates(text)
    read_yaml(text, file)
    try:
        # The pure-Python loader counts characters, where libyaml counts bytes.
        root = yaml.compose(text, yaml.BaseLoader)  # pyright: ignore[reportUnknownMemberType]
    except yaml.MarkedYAMLError as error:
        at = error.problem_mark.index if error.problem_mark else 0
        raise source.invalid(at, f"not valid YAML: {error.problem}") from None
    return _yaml_value(root, source, set()) if root else source.value("null", 0, 0)


def _yaml_value(node: yaml.Node, source: _Source, seen: set[int]) -> Value:
    start, end = node.start_mark.index, node.end_mark.index
    if id(node) in seen:
        raise source.invalid(start, "this value is used again through an alias; write it out in each place")
    seen.add(id(node))
    if isinstance(node, yaml.ScalarNode):
        is_null = not node.style and node.value in _NULLS
        return source.value("null", start, end) if is_null else source.value("text", start, end, node.value)
    value = source.value("list" if isinstance(node, yaml.SequenceNode) else "mapping", start, end)
    if value.kind == "list":
        value.items = [_yaml_value(item, source, seen) for item in node.value]
    else:
        value.fields = {key.value: _yaml_value(item, source, seen) for key, item in node.value}
    return value
