"""Globs such as `*.@(ts|js)`, as JavaScript's tools read them, in the patterns of the config."""

import re

_GROUP = re.compile(r"([@?+*!])\(([^()]*)\)|\(([^()|]*\|[^()]*)\)")
_RANGE = re.compile(r"\{\w+\.\.\w+\}|\[[!^]?\[:\w+:\]\]")


def plain_pattern(glob: str) -> tuple[str, bool]:
    """One that matches all that `glob` does, and whether it matches no more."""
    glob, ranges = _RANGE.subn("*", glob)
    exact = not ranges
    while group := _GROUP.search(glob):
        kind, choices = group[1] or "@", (group[2] or group[3] or "").split("|")
        exact &= kind in "@?"
        choices = [f"{choice}*" if kind in "+*" else choice for choice in choices]
        if kind in "?*":
            choices.insert(0, "")
        instead = "*" if kind == "!" else f"{{{','.join(choices)}}}" if choices[1:] else choices[0]
        glob = glob[: group.start()] + instead + glob[group.end() :]
    return glob, exact
