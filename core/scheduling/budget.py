"""What a run or a board may spend before a person is asked."""

import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import BeforeValidator, Field

from ..documents.fields import Duration, Format
from ..text import counted, one_line
from .spending import dollars

_SHORT = re.compile(r"(\d{1,9}(?:\.\d{1,3})?) ?([kKM])")
_DOLLARS = re.compile(r"\$?(\d{1,9}(?:\.\d{1,6})?|\.\d{1,6})")


def _amount(value: object) -> object:
    if isinstance(value, str) and (short := _SHORT.fullmatch(value)):
        return round(float(short[1]) * (1_000_000 if short[2] == "M" else 1000))
    return value


def _cost(value: object) -> float | None:
    if value is None:
        return None
    if not (text := str(value).strip()):
        raise ValueError("the amount is empty; leave the $ out, since a shell takes $20 for a variable")
    if not (amount := _DOLLARS.fullmatch(text)):
        raise ValueError(f'"{one_line(text, 40)}" is not an amount of US dollars, such as 20 or 12.50')
    if float(amount[1]) == 0:
        raise ValueError("the amount has to be more than 0; leave any $ out, since a shell takes $20 for $2 and 0")
    return float(amount[1])


class Budget(Format):
    turns: int | None = Field(default=None, ge=1, description="Agent turns")
    tokens: Annotated[int | None, BeforeValidator(_amount)] = Field(
        default=None, ge=1, description="Such as 500k or 2M"
    )
    cost: Annotated[float | None, BeforeValidator(_cost, json_schema_input_type=float | str | None)] = Field(
        default=None, description="In US dollars, such as 20 or $12.50"
    )
    time: Duration | None = Field(default=None, description="Since the start")


@dataclass(frozen=True)
class Spending:
    turns: int
    tokens: int
    seconds: float
    past_until: bool
    cost: float = 0


def spent(budget: Budget, so_far: Spending, *, for_a_turn: bool) -> str | None:
    """Why nothing more may start. Turns, tokens and cost hold back only agents."""
    if so_far.past_until:
        return "the time given with --until has come"
    if budget.time is not None and so_far.seconds >= budget.time:
        return f"its time budget of {budget.time / 60:g} minutes is spent"
    if for_a_turn and budget.turns is not None and so_far.turns >= budget.turns:
        return f"its budget of {counted(budget.turns, 'turn')} is spent"
    if for_a_turn and budget.tokens is not None and so_far.tokens >= budget.tokens:
        return f"its budget of {budget.tokens:,} tokens is spent, with {so_far.tokens:,} used"
    if for_a_turn and budget.cost is not None and round(so_far.cost, 6) >= budget.cost:
        return f"its budget of {dollars(budget.cost)} is spent, with {dollars(so_far.cost)} used"
    return None
