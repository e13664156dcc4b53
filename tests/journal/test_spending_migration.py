from contextlib import closing

from sqlalchemy import MetaData

from laneherd.core.scheduling.spending import BoardSpending
from laneherd.journal.db import versions
from laneherd.journal.db.database import Journal, store_at
from laneherd.journal.spending import spending_of

RUNS = [("lane", 1, None), ("child", None, "helper"), ("grandchild", None, "its helper"), ("own", None, None)]
AGENTS = [
    ("a", "lane", None, 100, 1),
    ("helper", "child", "lane", 20, 0.5),
    ("its helper", "grandchild", "child", 3, 0),
]


def test_a_board_from_before_the_upgrade_has_what_its_agents_and_theirs_had_recorded(place):
    rows = {
        "runs": [
            {"id": id, "board": board, "agent": agent, "started": at} for at, (id, board, agent) in enumerate(RUNS)
        ],
        "agents": [
            dict(zip(("id", "run", "parent", "tokens", "cost"), agent, strict=True))
            for agent in [*AGENTS, ("outside", "own", None, 5000, 9)]
        ],
    }
    with closing(store_at(place)) as store, versions.transaction(store, writing=True) as (own, connection):
        store.prepare(own)
        versions.upgrade(connection, "5")
        (tables := MetaData()).reflect(connection, only=list(rows))
        for name, values in rows.items():
            connection.execute(tables.tables[name].insert(), values)
    with closing(Journal(place)) as journal, journal.read() as tx:
        old, new = spending_of(tx, 1), spending_of(tx, 2)
    assert (old, new.is_empty) == (BoardSpending(tokens=123, cost=1.5, predates_totals=True), True)
    assert str(old).startswith("at least 123 tokens and at least $1.50; turns from before the upgrade")
