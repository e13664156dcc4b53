"""What `config` prints."""

from collections.abc import Sequence
from typing import Any, cast

from ...core.config.values import ConfigValue
from ...core.text import one_line, text_or_json
from ..cli.output import table


def values_text(values: Sequence[ConfigValue]) -> str:
    """The origin stands before the value, which may be long."""
    return table([[each.name, each.origin, one_line(text_or_json(each.value), 1000)] for each in values], "")


def bare(value: Any) -> str:
    """For a shell: nothing for null, and a line for each item of a list."""
    if value in (None, {}):
        return ""
    return "\n".join(map(text_or_json, cast(list[Any], value))) if isinstance(value, list) else text_or_json(value)
