"""Reading a source: filling in its recipe, and checking what its keys cannot say one by one."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..documents.model_errors import Fault, Place, suggestion
from ..documents.secret_fields import one_secret, only_secrets
from ..documents.yaml_file import Document
from ..errors import Invalid
from ..pipelines.expression_mistakes import slip_in
from ..pipelines.expression_types import check_call
from ..pipelines.expressions import BadExpression, bare, expressions_in, parse, secret_name, secrets_in, texts_in
from ..tickets.trust import MIXED, is_mixed
from .field_functions import FieldFunctions
from .source_format import Recipe, RecipeInput, Source, source_name

_OWN_WAY = ("http", "command", "env", "items")


@dataclass(frozen=True)
class Filled:
    name: str
    source: Source
    """Over its recipe, with the defaults of `with`."""
    private: frozenset[str] = frozenset()
    """The inputs that may hold secrets."""
    inherited: frozenset[str] = frozenset()
    """The fields that the recipe maps."""
    scope: tuple[str, ...] = ()
    """The values of the inputs that say whose ids these are."""

    @property
    def secrets(self) -> list[str]:
        source = self.source
        requests = source.http.model_dump() if source.http else None
        return list(dict.fromkeys(secrets_in([source.given, source.env, requests])))


def read_source(document: Document, stem: str, recipes: Mapping[str, Callable[[], Recipe]]) -> Filled:
    own = document.read(Source)
    if own.recipe and own.recipe not in recipes:
        raise Invalid(
            [document.problem(("recipe",), f'there is no recipe "{own.recipe}"{suggestion(own.recipe, recipes)}')]
        )
    faults = list(expression_faults(own))
    source, private, inherited, scope = own, frozenset[str](), frozenset[str](), tuple[str, ...]()
    if own.recipe:
        recipe = recipes[own.recipe]()
        faults += [((key,), f'"{key}" comes from the recipe') for key in _OWN_WAY if key in own.model_fields_set]
        given = checked_inputs(recipe, own.given, faults)
        written = {key: getattr(own, key) for key in own.model_fields_set}
        source = recipe.model_copy(update=written | {"fields": recipe.fields | own.fields, "given": given})
        private = frozenset(name for name, wanted in recipe.inputs.items() if wanted.secret)
        inherited = frozenset(recipe.fields.keys() - own.fields.keys())
        scope = tuple(str(given[name]) for name, wanted in recipe.inputs.items() if wanted.address or wanted.scope)
    elif (own.http is None) == (own.command is None):
        raise Invalid([document.problem((), 'a source has exactly one of "recipe", "http" and "command"')])
    elif own.given:
        faults.append((("with",), '"with" goes with "recipe"'))
    elif own.env and own.http:
        faults.append((("env",), '"env" goes with "command"'))
    faults += _field_faults(source)
    faults += _attempt((), lambda: source_name(own.name or stem))
    if faults:
        raise Invalid(document.problems(faults))
    return Filled(own.name or stem, source, private, inherited, scope)


def accepted(name: str, wanted: RecipeInput, value: Any) -> Any:
    """No message shows the value of an input that is meant for a secret."""
    if wanted.secret:
        return only_secrets(str(value)) if wanted.plain else one_secret(str(value).strip())
    if any(True for _ in expressions_in(value)):
        raise ValueError(f'"{name}" takes no expression and no secret: write its value out')
    value = wanted.accept(name, [value] if wanted.type == "list" and _is_one(value) else value)
    if wanted.address and not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", value := value.strip().rstrip("/")):
        raise ValueError(f'"{name}" is an address that begins with https://, and has no "?" and no credential')
    return value


def _is_one(value: Any) -> bool:
    if isinstance(value, str) and "," in value and not value.startswith("["):
        raise ValueError(f"write several as a list, [{value}]")
    return isinstance(value, str) and not value.startswith("[")


def checked_inputs(recipe: Recipe, given: Mapping[str, Any], faults: list[Fault]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name in given.keys() - recipe.inputs.keys():
        faults.append((("with", name), f'unknown key "{name}"{suggestion(name, recipe.inputs)}'))
    for name, wanted in recipe.inputs.items():
        values[name] = wanted.default
        try:
            if given.get(name) not in (None, ""):
                values[name] = accepted(name, wanted, given[name])
            elif wanted.required:
                raise ValueError(f'"with" lacks "{name}": {wanted.description}')
        except ValueError as error:
            faults.append((("with", name), str(error)))
    return values


def _field_faults(source: Source) -> Iterator[Fault]:
    for name in ("id", "updated_at"):
        if name not in source.fields:
            yield ("map",), f'"map" lacks "{name}"'
    for name in source.report_on:
        if name == "id":
            yield ("report_on",), 'an entry\'s "id" never changes'
        elif name not in source.fields:
            yield ("report_on",), f'"{name}" is not in "map"{suggestion(name, source.fields)}'
    if is_mixed(source.trust):
        yield ("trust",), MIXED
    for key in ("trust", "ignore_authors"):
        if getattr(source, key) not in ((), ("all",)) and "author" not in source.fields:
            yield (key,), f'"{key}" names authors, and "map" lacks "author"'


def expression_faults(source: Source) -> Iterator[Fault]:
    written = source.model_dump(mode="json", by_alias=True, exclude={"given"}, exclude_defaults=True)
    for place, text in texts_in(written):
        yield from _attempt(place, lambda: _check(place, text, isinstance(source, Recipe)))  # noqa: B023


def _check(place: Place, text: str, in_recipe: bool) -> None:
    match place:
        case ("items",) | ("http", "error" | "transient") | ("http", "paging", "next" | "more" | "total"):
            _check_expression(bare(text))
        case ("http", "detail", "if"):
            _check_expression(bare(text))
        case ("map", _) | ("http", "detail", *_):
            whole = [text] if place[0] == "map" and "${{" not in text else expressions_in(text)
            for expression in whole:
                _check_expression(expression)
        case ("http" | "env", *_) if in_recipe:
            for expression in expressions_in(text):
                _check_expression(expression)
        case ("http" | "env", *_):
            only_secrets(text)
        case ("command", _) if "${{" in text:
            raise ValueError('an argument shows in the process list, and takes no expression; pass a secret in "env"')
        case _:
            pass


def _check_expression(expression: str) -> None:
    if secret_name(expression):
        raise BadExpression("a secret is not valid here")
    if re.match(r"\$?\.\w", expression):
        raise BadExpression(f"an expression begins with a name: write {expression.lstrip('$.')}")
    if slip := slip_in(expression):
        raise BadExpression(slip)
    nodes = [parse(expression)]
    while nodes:
        node = nodes.pop()
        if node["type"] == "function_expression":
            check_call(node["value"], len(node["children"]), FieldFunctions)
        nodes += [child for child in node["children"] if type(child) is dict]


def _attempt(place: Place, check: Callable[[], object]) -> list[Fault]:
    try:
        check()
    except ValueError as error:
        return [(place, str(error))]
    return []
