"""Where the disk of an idle board with two sources levels off. An hour's polls are real, and then they are aged.

A board with one waiting lane has two command sources of 50 entries each, at their default pace. In each cycle an hour's
84 polls run without a pause; then their flow runs are made an hour older in Prefect's database, and the engine prunes
them by itself. A poll that found something has to survive every cycle.

The size is that of everything under `LANEHERD_HOME`, just before each pruning. What stays is the growth, from cycle to
cycle, of the databases' used pages and of all other files but the logs. The size after a week is extrapolated: the
largest size, 168 times what stays, and 20 MB for logs at their limit. It leaves out the `report` flow's runs, and polls
that fail, which are kept for the week.
"""

import json
import sqlite3
import time
from collections import Counter
from contextlib import closing

from bench.scene import scene
from bench.table import Row
from laneherd.core.config.forge_sections import Watch
from laneherd.core.sources.source_format import Source
from laneherd.deployments.pruning import KEEP_UNEVENTFUL, MAX_LOG_BYTES
from laneherd.deployments.server import RETENTION_DAYS
from laneherd.flows.uneventful import UNEVENTFUL
from support.engine import eventually
from support.project import plan_text

TARGET_MB = 200
KEPT = int(KEEP_UNEVENTFUL.total_seconds())
FULL_LOGS = 2 * 2 * MAX_LOG_BYTES
"""The server's and the engine's, each with its older part."""
FLUSH = 6
"""The server writes events every five seconds."""


def prefect_database(engine):
    return engine.home.path / "prefect/prefect.db"


def ask(database, statement, *values):
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def write_entries(project, title):
    entries = [{"id": n, "title": f"{title} {n}", "updated_at": title, "body": "Dig it. " * 50} for n in range(50)]
    project.write({".laneherd/entries.json": json.dumps(entries)})


def set_up(engine, project):
    """Returns the deployments that poll, with the seconds between their runs."""
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(approval="merge")
    write_entries(project, "Bed")
    for name in ("tickets", "incidents"):
        fields = {field: field for field in ("id", "title", "updated_at", "body")}
        project.source(name, command=["cat", ".laneherd/entries.json"], map=fields)
    engine.run("start", "PLAN.md", cwd=project.root)
    engine.request(project)
    paces = {"board": Watch().every, "source": Source().every}
    found = {
        deployment["id"]: every
        for flow, every in paces.items()
        for deployment in engine.prefect("/deployments/filter", {"flows": {"name": {"any_": [flow]}}})
    }
    assert len(found) == 3, found
    return found


def poll(engine, deployments):
    """The worker takes them as it takes scheduled ones. It drops one whose job is running, so that is asked again."""
    while deployments:
        asked = {engine.prefect(f"/deployments/{id}/create_flow_run", {})["id"]: id for id in deployments}
        query = f"SELECT id, end_time FROM flow_run WHERE id IN ({', '.join('?' * len(asked))})"
        while not all((ended := dict(ask(prefect_database(engine), query, *asked))).values()):
            time.sleep(0.05)
        deployments = [deployment for id, deployment in asked.items() if id not in ended]


def age_and_await_pruning(engine):
    database = prefect_database(engine)
    aged = "start_time = datetime(start_time, ?1), end_time = datetime(end_time, ?1)"
    ask(database, f"UPDATE flow_run SET {aged} WHERE end_time IS NOT NULL", f"-{KEPT} seconds")
    left = "SELECT id FROM flow_run WHERE state_name = ? AND start_time < datetime('now', ?)"
    eventually(lambda: not ask(database, left, UNEVENTFUL, f"-{KEPT} seconds"))
    time.sleep(2)


def on_disk(engine):
    """Bytes by top-level folder, for every file in the home."""
    sizes = Counter()
    for file in engine.home.path.rglob("*"):
        sizes[file.relative_to(engine.home.path).parts[0]] += file.lstat().st_blocks * 512
    return sizes


def in_use(engine):
    """Less what is bounded or used again: the logs, and the databases' free pages and write-ahead logs."""
    pages = "SELECT (page_count - freelist_count) * page_size"
    pages += " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    used = sum(ask(database, pages)[0][0] for database in (prefect_database(engine), engine.home.journal))
    bounded = [*engine.home.path.glob("*/*.db*"), *engine.home.path.glob("logs/*")]
    return used + on_disk(engine).total() - sum(file.stat().st_blocks * 512 for file in bounded)


def measure(engine, project, cycles):
    """For each cycle: the bytes on disk at its fullest, and those in use after the pruning."""
    paces = set_up(engine, project)
    write_entries(project, "Plot")
    poll(engine, list(paces))
    others = "SELECT id FROM flow_run WHERE state_name = 'Completed'"
    eventful = set(ask(prefect_database(engine), others))
    for _ in range(cycles):
        for second in range(0, KEPT, int(min(paces.values()))):
            poll(engine, [id for id, every in paces.items() if second % every == 0])
        time.sleep(FLUSH)
        fullest, before = on_disk(engine), in_use(engine)
        age_and_await_pruning(engine)
        after = in_use(engine)
        parts = ", ".join(f"{name} {size / 1e6:.1f}" for name, size in fullest.most_common(3))
        print(f"{fullest.total() / 1e6:.1f} MB ({parts}); in use {before / 1e6:.2f} MB, and pruned {after / 1e6:.2f}")
        yield fullest.total(), after
    assert eventful and eventful <= set(ask(prefect_database(engine), others))


def rows(cycles=3):
    with scene() as (engine, project):
        fullest, left = zip(*measure(engine, project, cycles), strict=True)
    growth = max(left[-1] - left[0], 0) / (cycles - 1)
    level = (max(fullest) + growth * RETENTION_DAYS * 86400 / KEPT + FULL_LOGS) / 1e6
    measured = f"{max(fullest) / 1e6:.0f} MB, and {growth / 1e3:.0f} kB stay of an hour's polls"
    return [
        Row(
            "disk for an idle board with two sources",
            f"{measured}: {level:.0f} MB after a week, with full logs; pruned after {KEPT // 60} minutes",
            "",
            f"level off under {TARGET_MB} MB; uneventful polls are pruned within a day",
            level < TARGET_MB and KEPT <= 86400,
        )
    ]
