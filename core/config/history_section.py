"""How long what is over is kept."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from ..documents.fields import Format, seconds

SHORTEST = "7d"
"""Merges are checked against the base branch for so long, and the dashboard's figures go back as far."""


def _time_to_keep(value: object) -> object:
    if value == "forever":
        return value
    try:
        is_long_enough = seconds(value) >= seconds(SHORTEST)
    except ValueError:
        raise ValueError("write a time like 90d, or forever") from None
    if not is_long_enough:
        raise ValueError(f"{value} is too short: the least is {SHORTEST}")
    return value


class History(Format):
    keep: Annotated[str, BeforeValidator(_time_to_keep)] = Field(
        default="90d", description="How long finished runs and events stay: at least `7d`, or `forever`"
    )

    @property
    def seconds(self) -> float | None:
        return None if self.keep == "forever" else seconds(self.keep)
