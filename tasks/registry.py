"""Declaring a step. The model of its arguments is read from its signature."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints

from pydantic import BaseModel

from ..core.fields import Format

StepFunction = Callable[[Any, Any], Awaitable[BaseModel | None]]
F = TypeVar("F", bound=StepFunction)


class NoArguments(Format):
    pass


@dataclass(frozen=True)
class StepKind:
    function: StepFunction
    arguments: type[BaseModel]

    @classmethod
    def of(cls, function: StepFunction) -> "StepKind":
        return cls(function, get_type_hints(function)["args"])


STEPS: dict[str, StepKind] = {}


def step(name: str) -> Callable[[F], F]:
    """A step can be entered again after a wait or a crash, so it looks at the world before it acts."""

    def declare(function: F) -> F:
        STEPS[name] = StepKind.of(function)
        return function

    return declare
