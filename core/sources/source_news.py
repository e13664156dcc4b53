"""What is news about a source's entries, whose text is trusted, and how it reads in a report."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from ..hashes import short_hash
from ..text import is_among, one_line, plain
from ..tickets.trust import is_trusted
from .source_format import Source

CONTENT = ("title", "author", "body", "url")
MAX_VALUE = 20_000
_KEPT = 200
_UNTRUSTED = "untrusted"
_LINK = re.compile(r"(https?://[^\s/\\?#@]+)([/?#]\S*)?")

Entry = dict[str, Any]
"""By the names of `map`. Its `id` is text."""
Marks = dict[str, str]
"""What is remembered of an entry's fields. A key names the field, its expression, and whether the value is hashed."""


@dataclass(frozen=True)
class EntryNews:
    entry: Entry
    changes: Mapping[str, tuple[str, str]] | None
    """None for a new entry. Only the fields of `report_on`, each from and to."""

    @property
    def kind(self) -> str:
        return "source.new" if self.changes is None else "source.changed"


def as_text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(as_text, cast(list[Any], value)))
    if value is None or value == {}:
        return ""
    return plain(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True))


class Judge:
    def __init__(self, source: Source) -> None:
        self._source = source
        names = source.report_on or [name for name in CONTENT if name in source.fields] or ["updated_at"]
        # Marks are compared only where their keys agree, so an edit of the file is no news about any entry.
        self._keys = {
            name: f"{name}{'=' if source.report_on else '#'}{short_hash(source.fields[name], 6)}" for name in names
        }

    def marks(self, entry: Entry) -> Marks:
        keep = _shown if self._source.report_on else short_hash
        marks = {key: keep(as_text(entry[name])) for name, key in self._keys.items()}
        return marks if self.trusts(entry) else marks | {_UNTRUSTED: ""}

    def news(self, entry: Entry, before: Marks | None, now: Marks) -> EntryNews | None:
        if self.ignores(entry):
            return None
        if before is None:
            return EntryNews(entry, None)
        changes = {
            name: (before[key], now[key]) for name, key in self._keys.items() if before.get(key, now[key]) != now[key]
        }
        if _UNTRUSTED in before and self.trusts(entry):
            changes = {name: ("(untrusted)", to) for name, (_, to) in changes.items()}
        return EntryNews(entry, changes if self._source.report_on else {}) if changes else None

    def ignores(self, entry: Entry) -> bool:
        return is_among(as_text(entry.get("author")), self._source.ignore_authors)

    def trusts(self, entry: Entry) -> bool:
        """The title is its creator's, whoever wrote the newest comment."""
        writers = [entry.get("author"), *([entry["creator"]] if "creator" in entry else [])]
        return all(is_trusted(as_text(each), self._source.trust) for each in writers)

    def told(self, name: str, news: EntryNews, origin: str) -> tuple[str, dict[str, Any]]:
        """An event's text and data. `origin` is the one that a link may have without https."""
        entry, id = news.entry, one_line(news.entry["id"], 60)
        lane = f" ({one_line(self._source.lane, 60)})" if self._source.lane else ""
        url = _link(as_text(entry.get("url")).strip(), origin)
        changes = ", ".join(
            field if field == "body" and not self.trusts(entry) else f"{field} {_cut(a)} → {_cut(b)}"
            for field, (a, b) in (news.changes or {}).items()
        )
        what = "new" if news.changes is None else f"updated: {changes}" if changes else "updated"
        if not self.trusts(entry):
            subject = one_line(f"{id} {as_text(entry.get('title'))}", 80)
            link = f" · {url}" if 0 < len(url) <= 120 else ""
            return f"source {name}{lane} {subject} · {one_line(what, 80)} · untrusted{link}", {
                "source": name,
                "id": id,
                "trusted": False,
            }
        subject = one_line(f"{id} {as_text(entry.get('title'))}")
        lines = [f"source {name}{lane} {subject} · {what}"]
        if (not news.changes or "body" in news.changes) and (gist := _gist(as_text(entry.get("body")))):
            author = one_line(as_text(entry.get("author")), 60)
            lines.append(f"> {author}: {gist}" if author else f"> {gist}")
        data = {
            "source": name,
            "id": entry["id"],
            "trusted": True,
            "entry": {field: _bounded(value) for field, value in entry.items()},
            "changes": {field: {"from": a, "to": b} for field, (a, b) in (news.changes or {}).items()},
        }
        return "\n".join([*lines, url] if url else lines), data


def is_untrusted(event: Mapping[str, Any]) -> bool:
    data: Mapping[str, Any] = event["data"] if event["kind"].startswith("source.") and event.get("data") else {}
    return event["kind"].endswith(".untrusted") or data.get("trusted") is False


def _shown(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _KEPT else f"{line[:180]}…{short_hash(line)}"


def _cut(value: str) -> str:
    return one_line(value, 60) or "(empty)"


def _gist(body: str) -> str:
    """The first line that is no heading, such as a bot's "## Code review"."""
    lines = [line.strip() for line in body.split("\n") if line.strip()]
    return one_line(next((line for line in lines if not re.match(r"#{1,6}(\s|$)", line)), "".join(lines[:1])), 160)


def _link(url: str, origin: str) -> str:
    found = _LINK.fullmatch(url) if len(url) <= 500 else None
    return url if found and (url.startswith("https:") or found[1] == origin) else ""


def _bounded(value: Any) -> Any:
    if isinstance(value, str) or len(text := json.dumps(value, ensure_ascii=False)) > MAX_VALUE:
        return as_text(value)[:MAX_VALUE]
    return json.loads(plain(text))
