"""What the checks need to know of the steps that exist."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Protocol

from pydantic import BaseModel

from .pipeline import Definition


class StepSignature(Protocol):
    @property
    def arguments(self) -> type[BaseModel]: ...
    @property
    def result(self) -> type[BaseModel]: ...
    @property
    def secret(self) -> frozenset[str]: ...
    @property
    def needs_lane(self) -> bool: ...


@dataclass(frozen=True)
class Vocabulary:
    steps: Mapping[str, StepSignature]
    run: StepSignature
    profiles: Collection[str] | None = None
    """None when the config cannot be read."""

    def lane_steps(self, definition: Definition) -> list[str]:
        used = dict.fromkeys(step.uses or "" for step in definition.steps())
        return [name for name in used if name in self.steps and self.steps[name].needs_lane]
