"""`${{ … }}`: JMESPath inside text."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, cast

import jmespath
from jmespath.exceptions import JMESPathError

# A quoted string inside an expression may hold the closing braces.
_EXPRESSION = re.compile(r"""\$\{\{((?:'(?:\\.|[^'\\])*'|`[^`]*`|"(?:\\.|[^"\\])*"|[^'`"])*?)\}\}(?!\})""", re.DOTALL)
_SECRET = re.compile(r"secrets\.([A-Za-z_][A-Za-z0-9_]*)")

Scope = Mapping[str, Any]


class BadExpression(ValueError):
    pass


def expressions_in(value: Any) -> Iterator[str]:
    """Every expression in a value, however deep."""
    if isinstance(value, str):
        if "${{" in _EXPRESSION.sub("", value):
            raise BadExpression("an expression opens with ${{ and is not closed with }}")
        yield from (found.strip() for found in _EXPRESSION.findall(value))
    elif isinstance(value, dict):
        yield from expressions_in(list(cast(dict[str, Any], value).values()))
    elif isinstance(value, list | tuple):
        for item in cast(list[Any], value):
            yield from expressions_in(item)


def bare(condition: str) -> str:
    """The expression of a key such as `if`, where the braces are optional."""
    whole = _whole(condition.strip())
    if whole is None and _EXPRESSION.search(condition):
        raise BadExpression("write the whole condition as one expression, with or without ${{ }} around it")
    return condition if whole is None else whole


def secret_name(expression: str) -> str | None:
    found = _SECRET.fullmatch(expression)
    return found[1] if found else None


def secrets_in(value: Any) -> list[str]:
    return [name for name in map(secret_name, expressions_in(value)) if name]


def parse(expression: str) -> dict[str, Any]:
    try:
        return cast(dict[str, Any], jmespath.compile(expression).parsed)
    except (JMESPathError, RecursionError) as error:
        raise BadExpression(f"bad expression {expression!r}: {str(error).splitlines()[0].rstrip(':')}") from None


def evaluate(expression: str, scope: Scope) -> Any:
    try:
        return jmespath.search(expression, scope)
    except (JMESPathError, TypeError) as error:
        raise BadExpression(f"cannot evaluate {expression!r}: {str(error).splitlines()[0]}") from None


def holds(condition: str | bool, scope: Scope) -> bool:
    if isinstance(condition, bool):
        return condition
    value = evaluate(bare(condition), scope)
    # In JMESPath, zero is true.
    return value is not False and value not in (None, "", [], {})


def render(value: Any, scope: Scope) -> Any:
    """Substitute once. A value that is one expression keeps its type."""
    if isinstance(value, dict):
        return {key: render(item, scope) for key, item in cast(dict[str, Any], value).items()}
    if isinstance(value, list | tuple):
        return [render(item, scope) for item in cast(list[Any], value)]
    if not isinstance(value, str):
        return value
    if (whole := _whole(value)) is not None:
        return evaluate(whole, scope)
    return render_text(value, scope)


def render_text(text: str, scope: Scope, secret: Callable[[str], str] | None = None) -> str:
    def substitute(found: re.Match[str]) -> str:
        expression = found[1].strip()
        if secret and (name := secret_name(expression)):
            return secret(name)
        value = evaluate(expression, scope)
        if value is None:
            raise BadExpression(f"{expression} is null inside text; give it a default, as in {expression} || ''")
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    return _EXPRESSION.sub(substitute, text)


def _whole(text: str) -> str | None:
    found = _EXPRESSION.match(text)
    return found[1].strip() if found and found.end() == len(text) else None
