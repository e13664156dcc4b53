"""Warnings that block nothing, and are shown in the approval."""

import textwrap
from collections.abc import Sequence

from ...core.text import one_line
from ...journal import runs
from ...journal.db.conditions import starts_with
from ..steps.lane import Lane

_MEMO = "remarks/"
_SHOWN = 20


def leave_remarks(lane: Lane, heading: str, remarks: Sequence[str]) -> None:
    """In place of those that were left under this heading before."""
    if not (remarks or lane.recall_of_run(_MEMO + heading)):
        return
    lines = [one_line(remark, 500) for remark in remarks[:_SHOWN]]
    if len(remarks) > _SHOWN:
        lines.append(f"… and {len(remarks) - _SHOWN} more")
    with lane.write() as tx:
        tx.memos.delete(run=lane.run.id, key=_MEMO + heading)
        if lines:
            text = f"{heading}:\n" + textwrap.indent("\n".join(lines), "  ")
            runs.remember(tx, lane.run.id, _MEMO + heading, lambda: text)


def remarks_on(lane: Lane) -> list[str]:
    with lane.read() as tx:
        return [memo.value for memo in tx.memos.all(key=starts_with(_MEMO), run=lane.run.id)]
