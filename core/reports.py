"""How an event reads in a report."""

from .text import plain


def event_lines(kind: str, lane: str | None, text: str) -> str:
    """Only the first line starts at the margin, so no text can pass for another event."""
    first, *rest = plain(text).split("\n")
    return "\n".join([f"=== {kind}{f' {lane}' if lane else ''}: {first}", *(f"    {line}".rstrip() for line in rest)])
