"""What an idle engine costs with a year in its journal, beside an empty one. It is pruned only afterwards.

Three engines run side by side, each with its server and a waiting `watch --stream`, and their CPU time is counted in
the same three minutes. tests/support/history.py writes the history straight into the journal: 1,000 finished boards
with 10,000 phases, 35,000 runs, 200,000 steps and 30,000 closed requests. Prefect's database stays empty, since that
keeps runs for only a week. The pruning takes all that is older than 90 days, without the engine's pause between
transactions.

PostgreSQL is not timed. tests/engine/history/test_idle_cost.py holds each repeated statement to the same cost after six
times the history, on either database.
"""

import asyncio
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from statistics import median

import psutil

from bench.at_rest import SETTLING, costs
from bench.scene import scene
from bench.table import Row, duration, p95
from laneherd.deployments.daemon import Daemon
from laneherd.engine.history.pruning import prune
from laneherd.engine.services import Services
from laneherd.journal import events
from laneherd.journal.db.database import Journal
from support.history import Past
from support.project import Project

TARGET = 1.2
YEAR = {"boards": 40, "phases": 10, "runs": 1000, "changes": 27_000}
"""Of each project."""


def idle_engine(stack, projects, past=None):
    """With a `watch` that waits, in its first project if it has one."""
    engine, first = stack.enter_context(scene())
    (config := Path(engine.env["XDG_CONFIG_HOME"], "laneherd")).mkdir(parents=True)
    (config / "config.yaml").write_text("history: {keep: forever}")
    roots = [first.root][:projects]
    for number in range(1, projects):
        (directory := first.root.parent / str(number)).mkdir()
        roots.append(Project(directory, first.env).root)
    for root in roots:
        engine.run("up", cwd=root)
    if past:
        engine.run("down")
        with closing(Journal(engine.home.journal)) as journal:
            with journal.read() as tx:
                ids = [project.id for project in tx.projects.all()]
            for id in ids:
                with journal.write() as tx:
                    Past(tx, id).write(**past)
    engine.run("up", cwd=roots[0] if roots else None)
    watch = stack.enter_context(engine.spawn("watch", "--stream", cwd=first.root))
    stack.callback(watch.kill)
    return engine


def seconds_of(engines):
    """The CPU time of each engine's own process, with its children that have ended."""
    return [sum(psutil.Process(Daemon(engine.home, "engine").pid()).cpu_times()[:4]) for engine in engines]


def pruning(engine):
    """Of all that is older than 90 days, without the pauses: the seconds of each transaction, and the events left."""
    engine.run("down")
    Path(engine.env["XDG_CONFIG_HOME"], "laneherd/config.yaml").unlink()
    with closing(Journal(engine.home.journal)) as journal:
        services, write, took = Services(engine.home, journal, "", None), journal.write, []
        with journal.read() as tx:
            services.environments = {project.id: engine.env for project in tx.projects.all()}

        @contextmanager
        def timed():
            began = time.monotonic()
            with write() as tx:
                yield tx
            took.append(time.monotonic() - began)

        journal.write = timed
        asyncio.run(prune(services, pause=0))
        with journal.read() as tx:
            return took, len(tx.events.values("seq"))


def rows(projects=25, window=180):
    """All idle in the same window, so that a drift of the machine's speed falls on each alike."""
    with ExitStack() as stack:
        engines = [idle_engine(stack, projects, YEAR), idle_engine(stack, projects), idle_engine(stack, 1)]
        with closing(Journal(engines[0].home.journal)) as journal, journal.read() as tx:
            count = events.latest(tx)
        urls = [engine.json("env")["PREFECT_API_URL"] for engine in engines]
        time.sleep(SETTLING)
        before, began = seconds_of(engines), time.monotonic()
        with_server = [cost.percent for cost in costs(urls, window)]
        took = time.monotonic() - began
        alone = [100 * (last - first) / took for first, last in zip(before, seconds_of(engines), strict=True)]
        print(f"The engines alone: {alone}; with their servers: {with_server}", flush=True)
        writes, left = pruning(engines[0])
    print(
        f"Pruning leaves {left:,} events, in {len(writes):,} transactions and {duration(sum(writes))}:"
        f" median {duration(median(writes))}, p95 {duration(p95(writes))}, longest {duration(max(writes))}"
    )

    def row(what, figures, baseline, against):
        ratio = figures[0] / figures[against]
        measured = f"{figures[0]:.2f}% of a core, {ratio:.2f} times"
        return Row(what, measured, f"{baseline}: {figures[against]:.2f}%", f"{TARGET} times", ratio <= TARGET)

    return [
        row(f"an idle engine with {count:,} events and {projects} projects", alone, "the same projects, no history", 1),
        row("the same against one project", alone, "an empty journal with one project", 2),
        row("the same with its server", with_server, "an empty journal with one project", 2),
    ]
