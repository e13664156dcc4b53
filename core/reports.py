"""How an event reads in a report."""

from .text import one_line, plain


def event_lines(kind: str, lane: str | None, text: str) -> str:
    """Only the first line starts at the margin, so no text can pass for another event."""
    first, *rest = plain(text).split("\n")
    subject = one_line(f"{kind} {lane or ''}")
    return "\n".join([f"=== {subject}: {first}", *(f"    {line}".rstrip() for line in rest)])
