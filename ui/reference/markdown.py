"""Tables and lists of names in Markdown."""

from collections.abc import Iterable, Sequence


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(" | ".join(cell.replace("|", r"\|") for cell in line).rstrip() for line in lines)


def names(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)
