"""Notices: what stays wrong until someone sees to it. They lie in the inbox, and nothing waits for their answer."""

from typing import Any

from ..core.text import plain
from .db.conditions import under
from .db.transaction import Transaction
from .events import Subject, emit
from .records.inbox import RequestRecord


def raise_notice(tx: Transaction, about: Subject, key: str, kind: str, text: str, data: Any = None) -> None:
    """Once while its cause lasts, with an event of its own kind. It names no run or work, since it blocks none."""
    if earlier := tx.requests.find(key=key):
        if earlier.state != "withdrawn":
            return
        tx.requests.update(earlier.id, key=f"{key}/{earlier.id}")
    notice = tx.requests.add(
        RequestRecord(
            key=key,
            project=about.project,
            board=about.board,
            lane=about.lane,
            kind="notice",
            topic="notice",
            text=plain(text),
            opened=tx.now,
        )
    )
    emit(tx, about, kind, f"{text}\nnotice {notice.id}", wakes=True, data=data, request=notice.id)


def clear_notices(tx: Transaction, stem: str, keep: str = "") -> None:
    """Those whose keys begin with `stem` and a separator: their cause has gone."""
    for notice in tx.requests.all(key=under(stem), topic="notice", state=("open", "acknowledged")):
        if notice.key != keep and notice.state == "acknowledged":
            # So that the same trouble is told anew, should it come back.
            tx.requests.update(notice.id, key=f"past/{notice.id}")
        elif notice.key != keep:
            tx.requests.update(notice.id, state="withdrawn", answer="its cause has gone", closed=tx.now)
