"""What only a journal in PostgreSQL meets. tests/journal runs on it too."""

import asyncio
import traceback
from contextlib import aclosing, closing, suppress

import psycopg
import pytest

from laneherd.core.errors import Refusal
from laneherd.journal import events
from laneherd.journal.db.conditions import under
from laneherd.journal.db.database import Journal
from laneherd.journal.db.errors import JournalError
from laneherd.journal.db.postgres import SETTINGS
from laneherd.journal.records.inbox import CursorRecord
from support.postgres import PASSWORD

pytestmark = pytest.mark.xdist_group("postgres")


@pytest.fixture
def url(postgres):
    return postgres.database()


@pytest.fixture
def hosts(url):
    with closing(Journal(url)) as one, closing(Journal(url.replace("postgresql:", "postgres:"))) as other:
        yield one, other


def note(journal, text):
    with journal.write() as tx:
        events.emit(tx, events.Subject("p"), "note", text)


def notes(journal):
    with journal.read() as tx:
        return [event.text for event in tx.events.all()]


async def hears_of_a_later_commit(changes, writer, text):
    """It has been woken for all that came before, so only this commit can wake it."""
    while not (await asyncio.wait([waiting := asyncio.ensure_future(anext(changes))], timeout=0.3))[1]:
        pass
    note(writer, text)
    await asyncio.wait_for(waiting, 60)


@pytest.mark.anyio
async def test_a_host_hears_of_anothers_commit_also_after_the_server_was_away(postgres, hosts):
    one, other = hosts
    async with aclosing(one.changes(every=3600)) as changes:
        await anext(changes)
        for text in ("first", "second"):
            # It is woken whenever it begins to listen, for what it may have missed.
            await asyncio.wait_for(anext(changes), 60)
            await hears_of_a_later_commit(changes, other, text)
            postgres.stop()
            postgres.start()
    assert notes(one) == ["first", "second"]


def test_while_the_server_is_away_the_errors_are_the_journals_and_nothing_is_half_written(postgres, hosts):
    one, other = hosts
    try:
        with pytest.raises(JournalError), one.write() as tx:
            events.emit(tx, events.Subject("p"), "note", "cut off")
            postgres.stop()
        for journal in hosts:
            with pytest.raises(JournalError) as failed:
                notes(journal)
            assert PASSWORD not in "".join(traceback.format_exception(failed.value))
    finally:
        postgres.start()
    note(one, "back")
    assert notes(other) == ["back"]


def test_a_host_that_freezes_in_a_transaction_loses_it_and_blocks_nobody(url, monkeypatch):
    with closing(Journal(url)) as awake:
        monkeypatch.setitem(SETTINGS, "idle_in_transaction_session_timeout", "2s")
        with closing(Journal(url)) as frozen:
            with pytest.raises(JournalError), frozen.write() as tx:
                events.emit(tx, events.Subject("p"), "note", "frozen")
                note(awake, "awake")
            assert notes(frozen) == ["awake"]


def test_a_transaction_whose_error_was_caught_does_not_pass_for_committed(hosts):
    with pytest.raises(JournalError), hosts[0].write() as tx, suppress(JournalError):
        for _ in range(2):
            tx.cursors.add(CursorRecord(id="same", seq=0))


def test_keys_are_compared_by_code_point_in_a_database_that_sorts_like_a_dictionary(postgres):
    url = postgres.database("LOCALE_PROVIDER icu ICU_LOCALE 'en-u-ka-shifted'")
    ids = ["A/b", "a", "a#c", "a-b", "a/B", "a/a", "ab"]
    with closing(Journal(url)) as journal, journal.write() as tx:
        tx.cursors.put_all([CursorRecord(id=id, seq=0) for id in ids])
        assert [cursor.id for cursor in tx.cursors.all()] == ids
        assert [cursor.id for cursor in tx.cursors.all(id=under("a"))] == ["a", "a#c", "a/B", "a/a"]


def test_the_database_may_hold_prefects_tables_of_the_same_names(url):
    with psycopg.connect(url, autocommit=True) as theirs:
        theirs.execute("CREATE TABLE events (id int); CREATE TABLE alembic_version AS SELECT 'theirs' AS version_num")
        with closing(Journal(url)) as journal:
            note(journal, "ours")
        assert theirs.execute("SELECT *, (SELECT count(*) FROM events) FROM alembic_version").fetchall() == [
            ("theirs", 0)
        ]


def refusal_of(url):
    with pytest.raises(Refusal) as refused:
        Journal(url)
    assert "\n" not in refused.value.cause and PASSWORD not in "".join(traceback.format_exception(refused.value))
    return refused.value.cause


def test_a_database_that_cannot_be_used_is_refused_in_one_line_without_the_password(postgres, url):
    assert "password authentication failed" in refusal_of(url.replace(PASSWORD, f"{PASSWORD}-not"))
    assert "does not exist" in refusal_of(f"{url}_not")
    assert "holds only LATIN1 text" in refusal_of(postgres.database("ENCODING 'LATIN1'"))
    postgres.stop()
    try:
        assert "Connection refused" in refusal_of(url)
    finally:
        postgres.start()
