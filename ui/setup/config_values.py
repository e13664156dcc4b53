"""What `config` prints."""

import json
from collections.abc import Sequence
from typing import Any, cast

from ...core.config.values import ConfigValue
from ...core.text import one_line
from ..cli.output import table


def values_text(values: Sequence[ConfigValue]) -> str:
    """The origin stands before the value, which may be long."""
    return table([[each.name, each.origin, one_line(_inline(each.value), 1000)] for each in values], "")


def bare(value: Any) -> str:
    """For a shell: nothing for null, and a line for each item of a list."""
    if value in (None, {}):
        return ""
    return "\n".join(map(_inline, cast(list[Any], value))) if isinstance(value, list) else _inline(value)


def _inline(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
