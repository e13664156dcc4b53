from contextlib import closing

from sqlalchemy import text

from laneherd.journal.db import versions
from laneherd.journal.db.database import Journal, store_at


def test_a_usage_limit_from_before_the_upgrade_holds_until_its_reset(place):
    with closing(store_at(place)) as store, versions.transaction(store, writing=True) as (own, connection):
        store.prepare(own)
        versions.upgrade(connection, "5")
        connection.execute(text("INSERT INTO limits (id, until) VALUES ('garden/claude', 1900000000.5)"))
    with closing(Journal(place)) as journal, journal.read() as tx:
        limit = tx.limits.get("garden/claude")
    assert (limit.setback.cause, limit.setback.until, limit.windows) == ("limit", 1900000000.5, ())
