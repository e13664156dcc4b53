"""What a run or a board may spend before a person is asked."""

import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import BeforeValidator, Field

from ..documents.fields import Duration, Format
from ..text import counted

_SHORT = re.compile(r"(\d{1,9}(?:\.\d{1,3})?) ?([kKM])")


def _amount(value: object) -> object:
    if isinstance(value, str) and (short := _SHORT.fullmatch(value)):
        return round(float(short[1]) * (1_000_000 if short[2] == "M" else 1000))
    return value


class Budget(Format):
    turns: int | None = Field(default=None, ge=1, description="Agent turns")
    tokens: Annotated[int | None, BeforeValidator(_amount)] = Field(
        default=None, ge=1, description="Such as 500k or 2M"
    )
    time: Duration | None = Field(default=None, description="Since the start")


@dataclass(frozen=True)
class Spending:
    turns: int
    tokens: int
    seconds: float
    past_until: bool


def spent(budget: Budget, so_far: Spending, *, for_a_turn: bool) -> str | None:
    """Why nothing more may start. Turns and tokens hold back only agents."""
    if so_far.past_until:
        return "the time given with --until has come"
    if budget.time is not None and so_far.seconds >= budget.time:
        return f"its time budget of {budget.time / 60:g} minutes is spent"
    if for_a_turn and budget.turns is not None and so_far.turns >= budget.turns:
        return f"its budget of {counted(budget.turns, 'turn')} is spent"
    if for_a_turn and budget.tokens is not None and so_far.tokens >= budget.tokens:
        return f"its budget of {budget.tokens:,} tokens is spent, with {so_far.tokens:,} used"
    return None
