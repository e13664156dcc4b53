"""`${{ … }}`: JMESPath inside text."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, cast

import jmespath
from jmespath.functions import Functions

from ..documents.model_errors import Place
from ..text import one_line, text_or_json

# A quoted string is one token, since it may hold braces. A quote that is never closed is a token too.
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*+'|`(?:\\.|[^`\\])*+`|"(?:\\.|[^"\\])*+"|['`"{}]""", re.DOTALL)

Scope = Mapping[str, Any]
Secrets = Callable[[str], str]
Names = tuple[str, ...]


class BadExpression(ValueError):
    def __init__(self, message: str, in_full: str = "") -> None:
        super().__init__(message)
        self.in_full = in_full or message
        """Nothing is cut from the value that it quotes, so a secret in there can still be masked."""


def texts_in(value: Any, place: Place = ()) -> Iterator[tuple[Place, str]]:
    """Every text in a value, however deep."""
    if isinstance(value, str):
        yield place, value
    elif isinstance(value, dict):
        for key, item in cast(dict[str, Any], value).items():
            yield from texts_in(item, (*place, key))
    elif isinstance(value, list | tuple):
        for index, item in enumerate(cast(list[Any], value)):
            yield from texts_in(item, (*place, index))


def with_texts(value: Any, change: Callable[[str], Any]) -> Any:
    """The value with each of those changed."""
    if isinstance(value, dict):
        return {key: with_texts(item, change) for key, item in cast(dict[str, Any], value).items()}
    if isinstance(value, list | tuple):
        return [with_texts(item, change) for item in cast(list[Any], value)]
    return change(value) if isinstance(value, str) else value


def expressions_in(value: Any) -> Iterator[str]:
    for _, text in texts_in(value):
        pieces = _split(text)
        if "${{" in pieces[-1]:
            raise BadExpression("an expression opens with ${{ and is not closed with }}")
        yield from pieces[1::2]


def bare(condition: str) -> str:
    """The expression of a key such as `if`, where the braces are optional."""
    whole = _whole(condition.strip())
    if whole is None and len(_split(condition)) > 1:
        raise BadExpression("write the whole condition as one expression, with or without ${{ }} around it")
    return condition if whole is None else whole


def secret_name(expression: str) -> str | None:
    """Of an expression that is one secret and nothing else."""
    with suppress(BadExpression):
        match _chain(parse(expression)):
            case ("secrets", name) if name.isascii() and name.isidentifier():
                return name
            case _:
                pass
    return None


def is_one_secret(text: str) -> bool:
    return secret_name(_whole(text) or "") is not None


def secrets_in(value: Any) -> list[str]:
    return [name for name in map(secret_name, expressions_in(value)) if name]


def parse(expression: str) -> dict[str, Any]:
    try:
        return cast(dict[str, Any], jmespath.compile(expression).parsed)
    except (ValueError, RecursionError) as error:
        raise BadExpression(f"bad expression {_explained(expression, error)}") from None


def paths_in(expression: str) -> list[Names]:
    """What it reads of its scope, each as the names that lead there. An empty one stands for the whole scope."""
    try:
        return list(_paths(parse(expression)))
    except RecursionError:
        raise BadExpression(f"bad expression {_explained(expression, 'it is nested too deeply')}") from None


def outside_expressions(text: str) -> list[str]:
    return _split(text)[::2]


def evaluate(expression: str, scope: Any, functions: Functions | None = None) -> Any:
    try:
        return jmespath.search(expression, scope, functions and jmespath.Options(custom_functions=functions))
    # jmespath lets Python's own errors through, as for a slice with a step of 0.
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        cause = "it compares text with a number; use to_number()" if "not supported between" in str(error) else error
        raise BadExpression(f"cannot evaluate {_explained(expression, cause)}", str(cause)) from None


def holds(condition: str | bool, scope: Scope) -> bool:
    return is_true(condition if isinstance(condition, bool) else evaluate(bare(condition), scope))


def is_true(value: Any) -> bool:
    # In JMESPath, zero is true.
    return value is not False and value not in (None, "", [], {})


def render(value: Any, scope: Any, secret: Secrets | None = None, functions: Functions | None = None) -> Any:
    """Substitute once. A value that is one expression keeps its type."""

    def substitute(text: str) -> Any:
        if (whole := _whole(text)) is not None and not (secret and secret_name(whole)):
            return evaluate(whole, scope, functions)
        return render_text(text, scope, secret, functions)

    return with_texts(value, substitute)


def render_text(text: str, scope: Any, secret: Secrets | None = None, functions: Functions | None = None) -> str:
    def substitute(expression: str) -> str:
        if secret and (name := secret_name(expression)):
            return secret(name)
        value = evaluate(expression, scope, functions)
        if value is None:
            raise BadExpression(f"{expression} is null inside text; give it a default, as in {expression} || ''")
        return text_or_json(value)

    return "".join(substitute(piece) if index % 2 else piece for index, piece in enumerate(_split(text)))


def _paths(node: dict[str, Any]) -> Iterator[Names]:
    children: list[dict[str, Any]] = [child for child in node["children"] if type(child) is dict]
    if (names := _chain(node)) is not None:
        yield names
    elif node["type"] in ("subexpression", "pipe", "index_expression"):
        yield from _paths_along(children)
    elif node["type"].endswith("projection"):
        # The other children see one element each, and not the scope.
        yield from _paths(children[0])
    elif node["type"] != "expref":
        for child in children:
            yield from _paths(child)


def _paths_along(links: list[dict[str, Any]]) -> Iterator[Names]:
    """Each link sees what the one before it gave."""
    reached: Names = ()
    for link in links:
        if (names := _chain(link)) is None:
            yield from [(*reached, *path) for path in _paths(link)] or ([reached] if reached else [])
            return
        reached += names
    yield reached


def _chain(node: dict[str, Any]) -> Names | None:
    """None unless it does nothing but follow names."""
    if node["type"] == "field":
        return (node["value"],)
    if node["type"] in ("current", "identity"):
        return ()
    if node["type"] != "subexpression":
        return None
    links = [_chain(child) for child in node["children"]]
    return None if None in links else tuple(name for link in links for name in link or ())


def _explained(expression: str, error: Exception | str) -> str:
    cause = str(error).partition("\n")[0].rstrip(":").removesuffix(", for expression")
    return f"{one_line(expression)!r}: {one_line(cause)}"


def _whole(text: str) -> str | None:
    match _split(text):
        case ["", expression, ""]:
            return expression
        case _:
            return None


def _split(text: str) -> list[str]:
    """Text and expressions in turn, with text at both ends. An expression that is not closed stays in the last text."""
    pieces: list[str] = []
    position = 0
    while (start := text.find("${{", position)) >= 0 and (end := _closing_braces(text, start + 3)) is not None:
        pieces += [text[position:start], text[start + 3 : end].strip()]
        position = end + 2
    return [*pieces, text[position:]]


def _closing_braces(text: str, start: int) -> int | None:
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token[0] in ("'", "`", '"'):
            break
        if token[0] == "{":
            depth += 1
        elif token[0] == "}" and depth:
            depth -= 1
        elif text.startswith("}}", token.start()):
            return token.start()
    return None
