"""The functions that a source's expressions have beside JMESPath's own."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, cast

from jmespath.functions import Functions, signature

from ..tickets.adf import adf_text
from ..tickets.trust import jira_name


@dataclass
class FieldFunctions(Functions):
    headers: Mapping[str, str] = field(default_factory=dict[str, str])
    """Of the reply, by lower-case name."""
    link: Mapping[str, str] | None = None

    @signature({"types": ["object", "string", "null"]})
    def _func_adf_text(self, document: Any) -> str | None:
        return adf_text(document) if isinstance(document, dict) else document

    @signature({"types": ["object", "null"]})
    def _func_jira_name(self, user: dict[str, Any] | None) -> str | None:
        return jira_name(user) or None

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
