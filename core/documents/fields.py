"""The field types that config and pipelines share."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, PlainSerializer, StringConstraints

from ..text import one_line

_MAX_DURATION_LENGTH = 40
_DURATION = re.compile(r"(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)\s*")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


class Format(BaseModel):
    """A mapping that people type. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True)


def seconds(value: object) -> float:
    if not isinstance(value, str) or not 0 < len(value) <= _MAX_DURATION_LENGTH or _DURATION.sub("", value):
        raise ValueError(f"{one_line(repr(value), 60)} is not a duration; write it like 30s, 5m or 2h")
    return sum(float(amount) * _SECONDS[unit] for amount, unit in _DURATION.findall(value))


def at_least(shortest: str) -> AfterValidator:
    def check(duration: float) -> float:
        if duration < seconds(shortest):
            raise ValueError(f"{duration:g}s is too short: the least is {shortest}")
        return duration

    return AfterValidator(check)


def _word(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _shell(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("a command is text: put it in quotes, or write null to turn it off")
    if isinstance(value, str) and "${{" in value:
        raise ValueError('an expression inside a shell string is refused; pass the value in "lanes.env"')
    return value.strip() or None if isinstance(value, str) else value


def one_or_more(value: Any) -> Any:
    if isinstance(value, str) and "," in re.sub(r"\(.*?\)|\{.*\}", "", value):
        raise ValueError(f'write several as a list, [{value}], and one that has a comma as ["{value}"]')
    return [value] if isinstance(value, str) else value


Shell = Annotated[str | None, BeforeValidator(_shell)]
Duration = Annotated[float, BeforeValidator(seconds), PlainSerializer(lambda value: f"{value:.3f}s")]
Word = Annotated[str, BeforeValidator(_word)]
"""Text that people leave unquoted when it looks like a number or a boolean."""
Names = Annotated[tuple[Word, ...], BeforeValidator(one_or_more)]
EnvName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


IN_ANY_CASE = BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value)
"""For a word that is spelled in capitals, as an HTTP method is."""
