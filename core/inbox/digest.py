"""A digest, and how it reads."""

from datetime import datetime
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from ..scheduling.spending import BoardSpending
from ..text import one_line

MAX_ITEMS = 20
MAX_KEPT = 100


class DigestItem(BaseModel):
    text: str
    board: str | None = None
    lane: str | None = None
    seconds: int | None = None
    """For how long it has been so."""
    link: str | None = None


class SpentItem(DigestItem):
    spending: BoardSpending


class Sections(BaseModel):
    merged: list[DigestItem] = []
    failed: list[DigestItem] = []
    blocked: list[DigestItem] = []
    waiting: list[DigestItem] = []
    running: list[DigestItem] = []
    deploys: list[DigestItem] = []
    spent: list[SpentItem] = []
    kept: list[DigestItem] = []


_TITLES = {
    "merged": "Merged",
    "failed": "Failed",
    "blocked": "Blocked",
    "waiting": "Waiting for you",
    "running": "Running",
    "deploys": "Deploys",
    "spent": "Used in all",
    "kept": "During quiet hours",
}


def digest_text(project: str, since: float, zone: str, sections: Sections) -> str:
    start = datetime.fromtimestamp(since, ZoneInfo(zone)).strftime("%a %d %b %H:%M %Z")
    lines: list[str] = []
    for name, items in sections:
        limit = MAX_KEPT if name == "kept" else MAX_ITEMS
        lines += [f"{_TITLES[name]} ({len(items)}):", *map(_line, items[:limit])] if items else []
        if len(items) > limit:
            lines.append(f"- and {len(items) - limit} more")
    has_news = any(items for name, items in sections if name != "spent")
    return "\n".join(
        [f"{project} since {start}" + ("" if has_news else ": nothing merged, nothing waits, nothing runs."), *lines]
    )


def span(seconds: float) -> str:
    days, hours, minutes = int(seconds // 86400), int(seconds % 86400 // 3600), int(seconds % 3600 // 60)
    return (
        f"{days} d {hours} h"
        if days
        else f"{hours} h {minutes} min"
        if hours
        else f"{minutes} min"
        if minutes
        else "under a minute"
    )


def _line(item: DigestItem) -> str:
    where = "/".join(filter(None, [item.board, item.lane]))
    age = "" if item.seconds is None else f" (for {span(item.seconds)})"
    return " ".join(filter(None, ["-", where and f"{one_line(where, 80)}:", one_line(item.text, 400) + age, item.link]))
