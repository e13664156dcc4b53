"""Telling whether a file holds what a stash has changed, also after a conflict and among other edits."""

from typing import NamedTuple


class StashEdit(NamedTuple):
    """What a stash does to one file. A file that is not there is empty."""

    before: bytes
    after: bytes


def holds_edit(edit: StashEdit, start: bytes, now: bytes) -> bool | None:
    """Whether the file has got the edit since it was `start`. None if it had it then."""
    before, after, first, last = map(_lines, (*edit, start, now))
    if added := after - before - first:
        return added <= last
    if removed := (before - after) & first:
        return removed.isdisjoint(last) and last <= first
    return None


def _lines(content: bytes) -> set[bytes]:
    return {line.strip() for line in content.split(b"\n")} - {b""}
