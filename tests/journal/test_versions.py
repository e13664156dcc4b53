from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
from sqlalchemy import JSON, inspect

from laneherd.core.errors import Refusal
from laneherd.journal import events, hosts
from laneherd.journal.db import versions
from laneherd.journal.db.database import Journal, store_at
from laneherd.journal.db.errors import JournalError
from support.journal import TABLES

ABOUT = events.Subject("p")


@contextmanager
def by_hand(place):
    """A transaction that heeds no version."""
    with closing(store_at(place)) as store, versions.transaction(store, writing=True) as (connection, alchemy):
        store.prepare(connection)
        yield SimpleNamespace(run=connection.run, connection=alchemy)


@pytest.fixture
def first_version(place):
    with by_hand(place) as line:
        versions.upgrade(line.connection, "1")
        for text in ("read", "unread"):
            line.run("INSERT INTO events (time, project, kind, text, wakes) VALUES (1, 'p', 'note', ?, TRUE)", [text])
        line.run("INSERT INTO cursors VALUES ('p//watch owner', 1)")


def look(place):
    with closing(Journal(place, migrate=False)) as journal, journal.read() as tx:
        return journal.version, sorted(tx.events.values("seq text"))


AS_IT_WAS = ("1", [(1, "read"), (2, "unread")])


def go_back(place):
    """As docs/upgrading.md has it."""
    if isinstance(place, Path):
        Path(f"{place}.v1").replace(place)
    else:
        with by_hand(place) as line:
            line.run("ALTER SCHEMA laneherd RENAME TO laneherd_newer; ALTER SCHEMA laneherd_v1 RENAME TO laneherd")


def test_the_migrations_give_each_record_exactly_its_table(place, journal):
    with by_hand(place) as line:
        look = inspect(line.connection)
        assert set(look.get_table_names()) == {*TABLES, "alembic_version"}
        if isinstance(place, Path):
            counted = line.run("SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'")
        else:
            counted = [(name,) for name in TABLES if any(c["autoincrement"] for c in look.get_columns(name))]
        assert {name for (name,) in counted} == {name for name, each in TABLES.items() if each.types[each.key] is int}
        for name, table in TABLES.items():
            columns = {column["name"]: column["type"] for column in look.get_columns(name)}
            types = {name: None if isinstance(kind, JSON) else kind.python_type for name, kind in columns.items()}
            assert (types, look.get_pk_constraint(name)["constrained_columns"]) == (table.types, [table.key]), name


def test_a_journal_of_the_first_version_keeps_its_events_and_their_readers(place, first_version):
    with closing(Journal(place)) as journal, journal.write() as tx:
        events.emit(tx, ABOUT, "note", "new")
        assert [(e.seq, e.text) for e in events.unread(tx, "watch owner", "p", None)] == [(2, "unread"), (3, "new")]


def test_a_look_migrates_nothing(place, first_version):
    assert look(place) == look(place) == AS_IT_WAS


def test_a_migration_backs_up_first_and_the_backup_can_take_the_journals_place(place, first_version):
    for _ in range(2):
        with closing(Journal(place)) as journal, journal.write() as tx:
            events.emit(tx, ABOUT, "note", "new")
    go_back(place)
    assert look(place) == AS_IT_WAS
    with closing(Journal(place)) as journal, journal.write() as tx:
        events.emit(tx, ABOUT, "note", "again")
        assert events.latest(tx) == 3


def test_hosts_that_start_at_once_migrate_once(place, first_version, caplog):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: Journal(place).close(), range(3)))
    assert caplog.text.count("its backup is") == 1
    go_back(place)
    assert look(place) == AS_IT_WAS


def test_nothing_is_migrated_without_a_backup(place, first_version, request):
    if isinstance(place, Path):
        Path(f"{place}.v1").mkdir()
    else:
        request.getfixturevalue("postgres").execute(f"REVOKE CREATE ON DATABASE {place.split('/')[-1]} FROM herd")
    with pytest.raises(Refusal, match="was not migrated, since it cannot be backed up"):
        Journal(place)
    assert look(place) == AS_IT_WAS


def test_a_migration_that_fails_halfway_changes_nothing(place, first_version):
    with by_hand(place) as line:
        line.run("CREATE TABLE passes (in_the_way TEXT)")
    with pytest.raises(Refusal, match="already exists"):
        Journal(place)
    assert look(place) == AS_IT_WAS
    with by_hand(place) as line:
        assert not inspect(line.connection).has_table("sources")


@pytest.mark.parametrize("migrate", [True, False])
def test_a_journal_from_a_newer_version_is_refused_and_left_alone(place, journal, migrate):
    with by_hand(place) as line:
        line.run("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(Refusal, match="written by a newer laneherd: it has version 999"):
        Journal(place, migrate=migrate)
    with by_hand(place) as line:
        assert line.run("SELECT version_num FROM alembic_version") == [("999",)]


def test_an_open_journal_takes_no_write_once_a_newer_version_has_migrated_it(place, journal):
    with by_hand(place) as line:
        line.run("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(Refusal, match="now has version 999") as refused, journal.write():
        pass
    assert isinstance(refused.value, JournalError)


def _fifth_version(place, *rows):
    with by_hand(place) as line:
        versions.upgrade(line.connection, "5")
        for row in rows:
            line.run(f"INSERT INTO {row}")


def test_a_single_machines_rows_get_its_host_whatever_it_was_called_and_a_stock_workers_keep_theirs(place):
    _fifth_version(
        place,
        "projects (id, name, root) VALUES ('p', 'shop', '/shop')",
        """watches (id, worktrees) VALUES ('p', '{"/by-hand": ["by-hand", null]}')""",
        "lanes (board, name, host) VALUES (1, 'a', 'old-name'), (1, 'b', 'new-name')",
        "runs (id, host) VALUES ('own', NULL), ('stock', 'stock:old-name:abc')",
        "children (run, key, host) VALUES ('own', 'k', 'old-name'), ('stock', 'k', 'stock:old-name:abc')",
        "agents (id) VALUES ('lane:1/default')",
        "long_jobs (name) VALUES ('train')",
    )
    with closing(Journal(place)) as journal, journal.read() as tx:
        assert {host for rows in (tx.lanes, tx.agents, tx.long_jobs) for (host,) in rows.values("host")} == {tx.here}
        for found in (tx.runs.values("id host"), tx.children.values("run host")):
            assert dict(found) == {"own": tx.here, "stock": "stock:old-name:abc"}
        clone = hosts.clone_here(tx, "p")
        assert (clone.root, clone.takes, clone.worktrees) == ("/shop", True, {"/by-hand": ("by-hand", None)})
        assert hosts.schedules(tx, "p")


@pytest.mark.parametrize("joined", [["desk"], []])
def test_a_shared_journal_gets_no_host_but_those_that_join_it(place, joined):
    rows = [
        "hosts VALUES ('desk', 'home', 0, NULL)",
        "projects (id, name, root) VALUES ('p', 'shop', '/shop')",
        "clones (id, project, host, root, takes) VALUES ('p/desk', 'p', 'desk', '/shop', TRUE)",
        "lanes (board, name, host) VALUES (1, 'a', 'desk')",
    ]
    _fifth_version(place, *(rows if joined else []))
    with closing(Journal(place)) as journal, journal.write() as tx:
        hosts.join(tx, "another home", "laptop")
        assert [host.name for host in tx.hosts.all()] == [*joined, "laptop"]
        assert tx.clones.values("host") == tx.lanes.values("host") == [(name,) for name in joined]
        assert not any(project.host for project in tx.projects.all())
