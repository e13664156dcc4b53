"""Reading a long job's output: how far it has got, and what a terminal would have left of it."""

import re

from ..text import plain

Progress = tuple[int, int]

_NUMBER = r"\d{1,3}(?:,\d{3}){1,4}|\d{1,15}"
_FRACTION = re.compile(
    rf"""
    (?<![\w/\\~]) (?<!\w[.-]) (?<!\d[:,])  # no tail of a path, a date, a time or a number
    ({_NUMBER}) (?:/|[ ]/[ ]) ({_NUMBER})
    (?![\w/\\] | [.-]\w | [:,]\d)          # and no head of one
    """,
    re.VERBOSE | re.ASCII,
)
_DAY_AND_TIME = re.compile(r"(?:0\d|1[0-2])/(?:[0-2]\d|3[01]),? \d\d:\d\d(?![\d:]*<)")
_ESTIMATE = re.compile(r"\beta\W{0,3}$", re.IGNORECASE)


def last_progress(output: str) -> Progress | None:
    """The last `n/m` that can be a count of what is done."""
    text = plain(output)
    for found in reversed(list(_FRACTION.finditer(text))):
        done, total = (int(number.replace(",", "")) for number in found.groups())
        start = found.start()
        is_time = _DAY_AND_TIME.match(text, start) or _ESTIMATE.search(text, max(0, start - 6), start)
        if total and done <= total and not is_time:
            return done, total
    return None


def as_shown(output: str) -> str:
    """Of a line that was redrawn after carriage returns, only its last form."""
    return "\n".join(plain(line.rstrip("\r").rpartition("\r")[2]) for line in output.removesuffix("\n").split("\n"))
