"""Atlassian's document format, from and to text."""

import re
from datetime import UTC, datetime
from typing import Any, cast

_INLINE = ("paragraph", "heading", "codeBlock", "taskItem", "decisionItem", "caption")


def adf_document(text: str) -> dict[str, Any]:
    """A paragraph for each line. Only a URL that follows a label is a link."""

    def paragraph(line: str) -> dict[str, Any]:
        nodes: list[dict[str, Any]] = [{"type": "text", "text": line}]
        if found := re.fullmatch(r"([\w ]+: )(https?://\S+)", line):
            link = {"type": "link", "attrs": {"href": found[2]}}
            nodes = [{"type": "text", "text": found[1]}, {"type": "text", "text": found[2], "marks": [link]}]
        return {"type": "paragraph", "content": nodes}

    return {"type": "doc", "version": 1, "content": [paragraph(line) for line in text.split("\n") if line]}


def adf_text(document: Any) -> str:
    return _adf(document).strip()


def _adf(node: Any) -> str:
    """Atlassian's document format, with a line for each block."""
    if not isinstance(node, dict):
        return ""
    match cast(dict[str, Any], node):
        case {"text": str(text)} | {"attrs": {"text": str(text)}}:
            return text
        case {"type": "hardBreak"}:
            return "\n"
        case {"type": "emoji", "attrs": {"shortName": str(text)}} | {"type": "inlineCard", "attrs": {"url": str(text)}}:
            return text
        case {"type": "blockCard" | "embedCard", "attrs": {"url": str(text)}}:
            return text
        case {"type": "date", "attrs": {"timestamp": str(milliseconds)}}:
            return datetime.fromtimestamp(int(milliseconds) / 1000, UTC).date().isoformat()
        case {"type": "media" | "mediaInline"}:
            return "[attachment]"
        case {"type": kind, "content": [*content]}:
            parts = [text for text in map(_adf, content) if text]
            text = ("" if kind in _INLINE else " | " if kind == "tableRow" else "\n").join(parts)
            return {"heading": "# ", "listItem": "- ", "taskItem": "- "}.get(str(kind), "") + text
        case _:
            return ""
