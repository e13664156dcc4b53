"""How full an agent's context is."""

from dataclasses import dataclass
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from ..documents.fields import Format


@dataclass(frozen=True)
class Fill:
    tokens: int
    """What the latest request of the main conversation held. Subagents do not count."""
    window: int | None = None
    """None when the agent does not say."""


Level = Literal["ok", "warn", "alert"]
_LEVELS: tuple[Level, ...] = ("ok", "warn", "alert")
_LARGE_WINDOW = 1_000_000


class Thresholds(Format):
    warn: int = Field(default=60, ge=1, le=100, description="Warn when an agent's context is this full, in percent")
    alert: int = Field(default=80, ge=1, le=100, description="Hand over to a fresh session at this percentage")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.warn > self.alert:
            raise ValueError(f'"warn" is {self.warn}, above "alert" at {self.alert}')
        return self


class CoordinatorThresholds(Thresholds):
    warn: int = Field(default=50, ge=1, le=100, description="Warn a coordinator at this percentage")
    alert: int = Field(default=70, ge=1, le=100, description="Tell a coordinator to hand over at this percentage")


class ContextSettings(Thresholds):
    coordinator: CoordinatorThresholds = Field(
        default=CoordinatorThresholds(), description="The thresholds for a coordinator"
    )
    window: int = Field(default=200_000, ge=1000, description="The context's size in tokens, if the agent does not say")


class ContextUse(BaseModel):
    tokens: int
    window: int
    share: float
    level: Level

    def __str__(self) -> str:
        return f"{self.share:.0%} ({self.tokens:,} of {self.window:,} tokens)"

    def has_risen_from(self, before: "ContextUse | None") -> bool:
        return _LEVELS.index(self.level) > _LEVELS.index(before.level if before else "ok")


def read_fill(fill: Fill, thresholds: Thresholds, usual_window: int) -> ContextUse:
    # More tokens than the usual window holds prove a larger one.
    window = fill.window or (usual_window if fill.tokens <= usual_window else max(_LARGE_WINDOW, fill.tokens))
    passed = sum(fill.tokens * 100 >= percent * window for percent in (thresholds.warn, thresholds.alert))
    return ContextUse(tokens=fill.tokens, window=window, share=round(fill.tokens / window, 4), level=_LEVELS[passed])
