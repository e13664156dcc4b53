"""The driver's way and SQLAlchemy's give the same."""

import pytest
from sqlalchemy import true
from sqlalchemy.exc import IntegrityError

from laneherd.journal.db import schema
from laneherd.journal.db.statements import Under
from laneherd.journal.records.inbox import CursorRecord, EventRecord
from laneherd.journal.records.runs import MemoRecord

VALUES = [None, 0, 1.5, True, "1", "", "größe", "\0\\u0000\ud83d\uffff0041", [None], {"a": {"b": 2}}]


@pytest.mark.parametrize(
    ("filters", "found"),
    [
        ({}, [1, 2, 3, 4, 5]),
        ({"lane": None}, [5]),
        ({"lane": ()}, []),
        ({"lane": ("a", "ab")}, [1, 3]),
        ({"lane": Under("a")}, [1, 2]),
        ({"lane": Under("a"), "wakes": False}, [2]),
        ({"wakes": True, "time": 2}, [3]),
    ],
)
def test_a_filter_finds_the_same_alone_beside_a_condition_and_among_held_records(journal, filters, found):
    with journal.write() as tx:
        for time, lane in enumerate(["a", "a/b", "ab", "A/b", None]):
            tx.events.add(EventRecord(time=time, project="p", lane=lane, kind="note", text="", wakes=time % 2 == 0))
        events = tx.events.all(**filters)
        assert [event.seq for event in events] == found
        assert tx.events.all(true(), **filters) == events
        assert tx.events.newest(2, **filters) == tx.events.newest(2, true(), **filters) == events[::-1][:2]
        with tx.events.held("project", ["p"]):
            assert tx.events.all(project="p", **filters) == events


def test_a_value_comes_back_as_it_was_added_or_updated(journal):
    with journal.write() as tx:
        for number, value in enumerate(VALUES):
            tx.memos.add(MemoRecord(run="added", key=str(number), value=value))
            tx.memos.update(tx.memos.add(MemoRecord(run="updated", key=str(number), value="old")).id, value=value)
        for run in ("added", "updated"):
            for memos in (tx.memos.all(run=run), tx.memos.all(true(), run=run)):
                assert repr([memo.value for memo in memos]) == repr(VALUES)


def test_numbers_keep_all_their_bits(journal):
    with journal.write() as tx:
        added = tx.events.add(EventRecord(time=2**31 + 0.1, project="p", kind="note", text="", request=2**62 + 1))
        assert tx.events.all(request=2**62 + 1) == tx.events.all(schema.events.c.request > 2**62) == [added]


@pytest.mark.parametrize("text", ["a\0b", "\uffff0041", "%s ? %(key)s '"])
def test_odd_text_is_kept_and_found(journal, text):
    with journal.write() as tx:
        added = tx.memos.add(MemoRecord(run=text, key="k"))
        assert tx.memos.all(run=text) == tx.memos.all(schema.memos.c.run == text) == [added]


def test_half_a_surrogate_pair_fails_no_write(journal):
    with journal.write() as tx:
        tx.memos.add(MemoRecord(run="r", key="cut \ud83d"))
        assert tx.memos.find(key="cut \ud83d").key in ("cut \ud83d", "cut \ufffd")


def test_a_condition_looks_into_json_whatever_else_is_in_it(journal):
    with journal.write() as tx:
        for key, odd in enumerate(["\0", "\ud83d", float("nan")]):
            tx.memos.add(MemoRecord(run="r", key=str(key), value={"odd": odd, "in": {"side": str(key)}}))
        assert [memo.key for memo in tx.memos.all(schema.memos.c.value[("in", "side")].as_string() != "1")] == [
            "0",
            "2",
        ]


def test_many_are_put_at_once_and_come_back_in_the_order_of_their_code_points(journal):
    ids = sorted(f"{letter}{number}" for letter in "aB_é" for number in range(200))
    with journal.write() as tx:
        tx.cursors.add(CursorRecord(id="a7", seq=0))
        tx.cursors.put_all([CursorRecord(id=id, seq=1) for id in reversed(ids)])
        assert [(cursor.id, cursor.seq) for cursor in tx.cursors.all()] == [(id, 1) for id in ids]


def test_the_databases_errors_are_sqlalchemys_and_undo_the_transaction(journal):
    with pytest.raises(IntegrityError), journal.write() as tx:
        for _ in range(2):
            tx.memos.add(MemoRecord(run="r", key="same"))
    with journal.read() as tx:
        assert tx.memos.all() == []


def test_a_transaction_that_has_ended_writes_nothing_into_the_next(journal):
    with journal.write() as ended:
        pass
    with journal.write() as tx:
        with pytest.raises(AttributeError):
            ended.memos.add(MemoRecord(run="r", key="late"))
        assert tx.memos.all() == []
