"""The functions that a source's expressions have beside JMESPath's own."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, cast

from jmespath.functions import Functions, signature

_INLINE = ("paragraph", "heading", "codeBlock", "taskItem", "decisionItem", "caption")


@dataclass
class FieldFunctions(Functions):
    headers: Mapping[str, str] = field(default_factory=dict[str, str])
    """Of the reply, by lower-case name."""
    link: Mapping[str, str] | None = None

    @signature({"types": ["object", "string", "null"]})
    def _func_adf_text(self, document: Any) -> str | None:
        return _adf(document).strip() if isinstance(document, dict) else document

    @signature({"types": ["array", "null"]}, {"types": ["string"]})
    def _func_newest(self, items: list[Any] | None, key: str) -> Any:
        objects = [cast(dict[str, Any], item) for item in items or () if isinstance(item, dict)]
        return max(reversed(objects), key=lambda item: _instant(item.get(key)), default=None)

    @signature({"types": ["string", "null"]}, {"types": ["string"]})
    def _func_split(self, text: str | None, separator: str) -> list[str] | None:
        return None if text is None else text.split(separator)

    @signature({"types": ["string"]})
    def _func_header(self, name: str) -> str | None:
        return self.headers.get(name.lower())

    @signature()
    def _func_next_link(self) -> Mapping[str, str] | None:
        return self.link


def _instant(value: Any) -> float:
    with suppress(ValueError, TypeError, OverflowError):
        written = datetime.fromisoformat(value)
        return written.replace(tzinfo=written.tzinfo or UTC).timestamp()
    return value if isinstance(value, int | float) else float("-inf")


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
