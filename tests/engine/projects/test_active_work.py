from contextlib import closing

import pytest

from laneherd.adapters.system.home import Home
from laneherd.engine.projects.active_work import resumed_at_next_up
from laneherd.journal.db import versions
from laneherd.journal.db.database import Journal, store_at


@pytest.mark.parametrize("version", ["1", "5"])
def test_an_older_journal_tells_what_is_under_way_and_is_not_migrated(tmp_path, version):
    home = Home(tmp_path)
    with closing(store_at(home.journal)) as store, versions.transaction(store, writing=True) as (connection, alchemy):
        store.prepare(connection)
        versions.upgrade(alchemy, version)
        connection.run("INSERT INTO boards (project, name, path, state) VALUES ('p', 'search', 'PLAN.md', 'running')")
        connection.run("INSERT INTO works (id, outside) VALUES (1, NULL), (2, 'named')")
        for run in [("alone", None), ("of-a-lane", 1), ("merging", 2)]:
            connection.run(
                "INSERT INTO runs (id, work, project, state, archived) VALUES (?, ?, 'p', 'waiting', FALSE)", run
            )
    assert resumed_at_next_up(home, "p") == (["search"], ["alone", "merging"])
    assert resumed_at_next_up(home, "another") == ([], [])
    with closing(Journal(home.journal, migrate=False)) as journal:
        assert journal.version == version


def test_a_journal_without_tables_has_nothing_under_way(tmp_path):
    (home := Home(tmp_path)).journal.touch()
    assert resumed_at_next_up(home, None) == ([], [])
