"""The convention that a merge's title has to keep."""

import re

from ..text import one_line

CONVENTIONAL = "conventional"
_CONVENTIONAL = r"^(build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(\([^()]+\))?!?: \S"


def title_fault(title: str, convention: str | None) -> str | None:
    if not convention or re.search(_CONVENTIONAL if convention == CONVENTIONAL else convention, title):
        return None
    wanted = "a conventional one, such as feat(cart): add coupons" if convention == CONVENTIONAL else None
    return f'the title "{one_line(title, 100)}" is not {wanted or f"matched by {one_line(convention, 100)}"}'
