"""The driver's way and SQLAlchemy's give the same."""

from contextlib import closing

import pytest
from sqlalchemy import true
from sqlalchemy.exc import IntegrityError

from laneherd.journal.database import Journal
from laneherd.journal.records import EventRecord, MemoRecord
from laneherd.journal.statements import Under

VALUES = [None, 0, 1.5, True, "1", "", "größe", [None], {"a": {"b": 2}}]


@pytest.fixture
def journal(tmp_path):
    with closing(Journal(tmp_path / "journal.db")) as journal:
        yield journal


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
