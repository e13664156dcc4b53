"""Loaded into an engine by the benchmark `libraries`. While the switch exists, SQLAlchemy runs its statements.

This is SQLAlchemy at its best: each statement is built once, and its connections stay open.
"""

import os
import re
import threading
import time
from functools import cache
from itertools import count
from pathlib import Path

from sqlalchemy import NullPool, create_engine, text

from laneherd.journal.db import sqlite

SWITCH = Path(os.environ["BENCH_SWITCH"])
connect, execute = sqlite.SqliteStore.connect, sqlite._Connection._execute
wrapped, switched_on = {}, threading.Event()


def connect_and_wrap(store):
    driver = connect(store)
    wrapped[driver] = create_engine("sqlite://", creator=lambda: driver, poolclass=NullPool).connect()
    return driver


@cache
def statement(sql):
    numbers = count()
    return text(re.sub(r"\?", lambda _: f":p{next(numbers)}", sql)), [f"p{n}" for n in range(sql.count("?"))]


def execute_either_way(connection, sql, values):
    if not switched_on.is_set() or sql.startswith(("BEGIN", "COMMIT")):
        return execute(connection, sql, values)
    clause, names = statement(sql)
    return wrapped[connection.driver].execute(clause, dict(zip(names, values, strict=True))).all()


def follow_the_switch():
    while True:
        (switched_on.set if SWITCH.exists() else switched_on.clear)()
        time.sleep(1)


sqlite.SqliteStore.connect, sqlite._Connection._execute = connect_and_wrap, execute_either_way
threading.Thread(target=follow_the_switch, daemon=True).start()
