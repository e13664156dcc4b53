"""Querying and writing a table's rows."""

import pytest

from laneherd.journal.db.conditions import (
    IS_SET,
    above,
    at_least,
    at_most,
    below,
    either,
    ends_with,
    json_at,
    other_than,
    starts_with,
    under,
)
from laneherd.journal.db.errors import JournalError, JournalUnavailable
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
        ({"lane": under("a")}, [1, 2]),
        ({"lane": under("a"), "wakes": False}, [2]),
        ({"wakes": True, "time": 2}, [3]),
        ({"lane": IS_SET}, [1, 2, 3, 4]),
        ({"lane": other_than("a")}, [2, 3, 4, 5]),
        ({"lane": other_than(("a", "ab"))}, [2, 4, 5]),
        ({"lane": other_than(())}, [1, 2, 3, 4, 5]),
        ({"lane": other_than(under("a"))}, [3, 4, 5]),
        ({"lane": starts_with("a")}, [1, 2, 3]),
        ({"lane": starts_with("_")}, []),
        ({"lane": ends_with("/b")}, [2, 4]),
        ({"lane": ends_with("aab")}, []),
        ({"time": above(3)}, [5]),
        ({"time": at_least(3)}, [4, 5]),
        ({"seq": below(2)}, [1]),
        ({"seq": at_most(2.5)}, [1, 2]),
    ],
)
def test_a_filter_finds_the_same_alone_as_an_alternative_and_among_held_records(journal, filters, found):
    with journal.write() as tx:
        for time, lane in enumerate(["a", "a/b", "ab", "A/b", None]):
            tx.events.add(EventRecord(time=time, project="p", lane=lane, kind="note", text="", wakes=time % 2 == 0))
        events = tx.events.all(**filters)
        assert [event.seq for event in events] == found
        assert tx.events.all(either({"lane": ()}, filters), kind="note") == events
        assert tx.events.newest(2, **filters) == events[::-1][:2]
        with tx.events.held("project", ["p"]):
            assert tx.events.all(project="p", **filters) == events


def test_a_value_comes_back_as_it_was_added_or_updated(journal):
    with journal.write() as tx:
        for number, value in enumerate(VALUES):
            tx.memos.add(MemoRecord(run="added", key=str(number), value=value))
            tx.memos.update(tx.memos.add(MemoRecord(run="updated", key=str(number), value="old")).id, value=value)
        for run in ("added", "updated"):
            assert repr([memo.value for memo in tx.memos.all(run=run)]) == repr(VALUES)
            assert repr([value for _, value in sorted(tx.memos.values("id value", run=run))]) == repr(VALUES)


def test_numbers_keep_all_their_bits(journal):
    with journal.write() as tx:
        added = tx.events.add(EventRecord(time=2**31 + 0.1, project="p", kind="note", text="", request=2**62 + 1))
        assert tx.events.all(request=2**62 + 1) == tx.events.all(request=above(2**62)) == [added]


@pytest.mark.parametrize("text", ["a\0b", "\uffff0041", "%s ? %(key)s '"])
def test_odd_text_is_kept_and_found(journal, text):
    with journal.write() as tx:
        added = tx.memos.add(MemoRecord(run=text, key="k"))
        assert tx.memos.all(run=text) == tx.memos.all(run=starts_with(text)) == [added]


def test_half_a_surrogate_pair_fails_no_write(journal):
    with journal.write() as tx:
        tx.memos.add(MemoRecord(run="r", key="cut \ud83d"))
        assert tx.memos.find(key="cut \ud83d").key in ("cut \ud83d", "cut \ufffd")


def test_a_condition_looks_into_json_whatever_else_is_in_it(journal):
    with journal.write() as tx:
        for key, odd in enumerate(["\0", "\ud83d", float("nan")]):
            tx.memos.add(MemoRecord(run="r", key=str(key), value={"odd": odd, "in": {"side": str(key)}}))
        assert [memo.key for memo in tx.memos.all(value=json_at(("in", "side"), other_than("1")))] == [
            "0",
            "2",
        ]


def test_many_are_put_at_once_and_come_back_in_the_order_of_their_code_points(journal):
    ids = sorted(f"{letter}{number}" for letter in "aB_é" for number in range(200))
    with journal.write() as tx:
        tx.cursors.add(CursorRecord(id="a7", seq=0))
        tx.cursors.put_all([CursorRecord(id=id, seq=1) for id in reversed(ids)])
        assert [(cursor.id, cursor.seq) for cursor in tx.cursors.all()] == [(id, 1) for id in ids]


def test_the_databases_errors_are_the_journals_and_undo_the_transaction(journal):
    with pytest.raises(JournalError) as raised, journal.write() as tx:
        for _ in range(2):
            tx.memos.add(MemoRecord(run="r", key="same"))
    assert not isinstance(raised.value, JournalUnavailable)
    with journal.read() as tx:
        assert tx.memos.all() == []


def test_a_transaction_that_has_ended_writes_nothing_into_the_next(journal):
    with journal.write() as ended:
        pass
    with journal.write() as tx:
        with pytest.raises(AttributeError):
            ended.memos.add(MemoRecord(run="r", key="late"))
        assert tx.memos.all() == []


def test_the_newest_can_be_by_another_column(journal):
    with journal.write() as tx:
        for time in (3, 1, 3, 2):
            tx.events.add(EventRecord(time=time, project="p", kind="note", text=""))
        assert [event.seq for event in tx.events.newest(3, order="time")] == [3, 1, 4]


def test_a_name_that_is_no_column_gets_into_no_statement(journal):
    with journal.read() as tx:
        for query in (
            lambda: tx.events.all(**{"1 OR seq": 1}),
            lambda: tx.events.values("count(*)"),
            lambda: tx.events.newest(1, order="random()"),
        ):
            with pytest.raises(KeyError):
                query()
