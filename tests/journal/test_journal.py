import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, closing
from pathlib import Path

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine, inspect

from laneherd.core.callers import Caller, Decision
from laneherd.core.errors import Refusal
from laneherd.journal import events, leases, requests, schema
from laneherd.journal.database import Journal
from laneherd.journal.records import ProjectRecord
from laneherd.journal.transaction import Rows

ABOUT = events.Subject("p")


@pytest.fixture
def journal(tmp_path):
    with closing(Journal(tmp_path / "journal?.db")) as journal:
        yield journal


def add_project(tx):
    tx.projects.add(ProjectRecord(id="p", name="shop", root="shop"))
    events.emit(tx, ABOUT, "project.added", "shop")


def counts(journal):
    with journal.read() as tx:
        return len(tx.projects.all()), len(tx.events.all())


def commit(journal):
    with journal.write() as tx:
        events.emit(tx, ABOUT, "note", "")


def test_the_migrations_give_exactly_the_schema(journal):
    def definitions(connection):
        look = inspect(connection)
        return {
            table: (
                [
                    (each["name"], str(each["type"]), each["nullable"], each["primary_key"])
                    for each in look.get_columns(table)
                ],
                look.get_indexes(table),
                look.get_unique_constraints(table),
                "AUTOINCREMENT"
                in connection.exec_driver_sql("SELECT sql FROM sqlite_master WHERE name = ?", (table,)).scalar(),
            )
            for table in schema.metadata.tables
        }

    with create_engine("sqlite://").connect() as expected, journal.read() as tx:
        schema.metadata.create_all(expected)
        assert definitions(tx.connection) == definitions(expected)
        assert set(inspect(tx.connection).get_table_names()) == {*schema.metadata.tables, "alembic_version"}


def test_every_table_has_a_record_with_its_columns(journal):
    with journal.read() as tx:
        fields = {name: set(r._record.model_fields) for name, r in vars(tx).items() if isinstance(r, Rows)}
    assert fields == {name: set(table.c.keys()) for name, table in schema.metadata.tables.items()}


def test_a_journal_of_the_first_format_keeps_its_events_and_their_readers(tmp_path):
    with create_engine(f"sqlite:///{tmp_path}/j").begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(schema.__file__).with_name("migrations")))
        command.upgrade(config, "1")
        for text in ("read", "unread"):
            connection.exec_driver_sql(
                "INSERT INTO events (time, project, kind, text, wakes) VALUES (1, 'p', 'run.report', ?, 1)", (text,)
            )
        connection.exec_driver_sql("INSERT INTO cursors VALUES ('p//watch owner', 1)")
    with closing(Journal(tmp_path / "j")) as journal, journal.write() as tx:
        events.emit(tx, ABOUT, "run.report", "new")
        assert [(e.seq, e.text) for e in events.unread(tx, "watch owner", "p", None)] == [(2, "unread"), (3, "new")]


def test_a_journal_from_a_newer_version_is_refused(tmp_path):
    Journal(tmp_path / "j").close()
    with closing(sqlite3.connect(tmp_path / "j")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = 'future'")
    with pytest.raises(Refusal, match="newer laneherd"):
        Journal(tmp_path / "j")


def test_state_and_its_events_commit_together(journal, tmp_path):
    with pytest.raises(KeyError), journal.write() as tx:
        add_project(tx)
        raise KeyError
    with journal.write() as tx:
        add_project(tx)
        assert counts(journal) == (0, 0)
    with closing(Journal(tmp_path / "journal?.db")) as reopened:
        assert counts(reopened) == (1, 1)


@pytest.mark.parametrize("lose", [lambda tx: leases.take(tx, "run", "b"), lambda tx: leases.release(tx, "a")])
def test_a_write_under_a_stale_lease_is_refused(journal, lose):
    with journal.write() as tx:
        lease = leases.take(tx, "run", "a/step")
    with journal.write(lease) as tx:
        lose(tx)
    with pytest.raises(leases.Fenced), journal.write(lease) as tx:
        add_project(tx)
    with pytest.raises(leases.Fenced), journal.write() as tx:
        add_project(tx)
        leases.check(tx, lease)
    assert counts(journal) == (0, 0)


def test_a_group_of_leases_has_its_size(journal):
    with journal.write() as tx:
        assert [leases.take_one_of(tx, "g", 2, holder) for holder in ("a", "ab", "a", "c")] == [True, True, True, False]
        leases.release(tx, "a")
        assert [leases.take_one_of(tx, "g", 2, holder) for holder in ("c", "d")] == [True, False]


def test_the_first_of_many_decisions_wins(journal):
    with journal.write() as tx:
        [id] = {requests.raise_request(tx, ABOUT, "key", "question", "ask", "Which?").id for _ in range(2)}

    def answer(text):
        try:
            with journal.write() as tx:
                return requests.record_decision(tx, id, Decision("answered", text, Caller("owner"))).answer
        except Refusal as refusal:
            assert refusal.cause == f"request {id} was already answered by owner"

    with ThreadPoolExecutor(8) as pool:
        [winner] = filter(None, pool.map(answer, "abcdefgh"))
    with journal.read() as tx:
        assert tx.requests.get(id).answer == winner
        assert [event.kind for event in tx.events.all()] == ["request.question", "decision.answered"]


def test_each_reader_has_a_cursor_that_only_moves_forward(journal):
    commit(journal)
    commit(journal)
    with journal.write() as tx:
        events.advance(tx, "watch", "p", None, 1)
        events.advance(tx, "watch", "p", None, 0)
        assert [[e.seq for e in events.unread(tx, reader, "p", None)] for reader in ("watch", "chat")] == [[2], [1, 2]]


@pytest.mark.anyio
async def test_changes_misses_no_commit_whether_its_reader_is_busy_or_waiting(journal):
    async with asyncio.timeout(30), aclosing(journal.changes(every=3600)) as changes:
        await anext(changes)
        commit(journal)
        await anext(changes)
        waiting = asyncio.ensure_future(anext(changes))
        await asyncio.sleep(0)
        with journal.write() as tx:
            tx.callers.delete(name="nobody")
        await asyncio.sleep(0.01)
        assert not waiting.done()
        await asyncio.to_thread(commit, journal)
        await waiting
        with ThreadPoolExecutor(2) as pool:
            pool.map(commit, [journal] * 50)
            while counts(journal) != (0, 52):
                await anext(changes)
