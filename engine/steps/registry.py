"""Declaring a step. Validation, the JSON Schema, `laneherd steps` and the reference all come from its signature."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar, get_args, get_type_hints

from pydantic import BaseModel

from ...core.documents.fields import Format
from .lane import Lane

StepFunction = Callable[[Any, Any], Awaitable[BaseModel | None]]
F = TypeVar("F", bound=StepFunction)


class NoArguments(Format):
    pass


class NoResult(BaseModel):
    pass


@dataclass(frozen=True)
class StepKind:
    function: StepFunction | None
    """None for the one that the interpreter runs itself."""
    arguments: type[BaseModel]
    result: type[BaseModel]
    summary: str
    needs_lane: bool = False
    secret: frozenset[str] = frozenset()
    """The arguments that may name secrets. The step gets them with their expressions still in them."""

    @classmethod
    def of(cls, function: StepFunction, secret: tuple[str, ...] = ()) -> "StepKind":
        hints = get_type_hints(function)
        arguments, context = (hints.get(name) for name in inspect.signature(function).parameters)
        result = next(iter(get_args(hints.get("return"))), hints.get("return"))
        if not (isinstance(arguments, type) and issubclass(arguments, BaseModel)):
            raise TypeError(f"the first parameter of {function.__name__} must be annotated with a pydantic model")
        if not (isinstance(result, type) and issubclass(result, BaseModel)):
            result = NoResult
        summary = " ".join((function.__doc__ or "").split())
        return cls(function, arguments, result, summary, context is Lane, frozenset(secret))


STEPS: dict[str, StepKind] = {}


def step(name: str, secret: tuple[str, ...] = ()) -> Callable[[F], F]:
    """A step can be entered again after a wait or a crash, so it looks at the world before it acts."""

    def declare(function: F) -> F:
        STEPS[name] = StepKind.of(function, secret)
        return function

    return declare
