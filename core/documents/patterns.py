"""Lists of path patterns, as the config has them. They read as a Writes set does."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from ..scheduling.writes import check_pattern, outside
from .fields import Word, one_or_more


def _path_pattern(pattern: str) -> str:
    check_pattern(pattern)
    return pattern


Patterns = Annotated[tuple[Annotated[Word, AfterValidator(_path_pattern)], ...], BeforeValidator(one_or_more)]


def matching(paths: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """The paths that `patterns` covers. An empty set covers nothing."""
    others = set(outside(paths, patterns))
    return [path for path in paths if patterns and path not in others]
