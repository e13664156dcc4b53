"""Reading a source once, with no state read or changed."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import BaseModel

from ...adapters.project.checkout import Checkout
from ...core.inbox.reports import event_lines
from ...core.sources.source_file import Filled
from ...core.sources.source_news import EntryNews, Judge, as_text
from ...core.text import one_line
from ...sources.faults import Unread
from ...sources.reading import Reading, secrets_of


class SourceTrial(BaseModel):
    name: str
    entries: list[dict[str, Any]] = []
    ignored: list[str] = []
    """The ids of those whose author is ignored."""
    untrusted: int = 0
    empty: dict[str, str] = {}
    """The fields that no entry has, with their expressions."""
    report: str | None = None
    error: str | None = None
    raw: list[str] | None = None


async def try_source(
    filled: Filled, checkout: Checkout, secret: Callable[[str], Awaitable[str | None]], raw: bool
) -> SourceTrial:
    trial, judge = SourceTrial(name=filled.name, raw=[] if raw else None), Judge(filled.source)
    with TemporaryDirectory() as scratch:
        reading = Reading(filled, checkout, {}, Path(scratch, "command"), raw=trial.raw)
        try:
            reading.secrets = await secrets_of(filled, secret)
            trial.entries = (await reading.read()).entries
        except Unread as fault:
            trial.error = fault.in_full
    if seen := reading.listing.entries:
        fields = filled.source.fields
        trial.empty = {
            name: "from the recipe" if name in filled.inherited else one_line(fields[name], 100)
            for name in fields
            if not any(as_text(entry[name]) for entry in seen)
        }
    # A recipe's expressions are right, and tickets may well have no assignee.
    if not trial.error and (own := [name for name in trial.empty if name not in filled.inherited]):
        trial.error = f"map.{own[0]} is empty in every entry"
    trial.ignored = [entry["id"] for entry in trial.entries if judge.ignores(entry)]
    trial.untrusted = sum(not judge.trusts(entry) for entry in trial.entries)
    if sample := next((entry for entry in trial.entries if not judge.ignores(entry)), None):
        text, _ = judge.told(filled.name, EntryNews(sample, None), reading.listing.origin)
        trial.report = event_lines("source.new", None, text)
    return trial
