"""What a trouble-free phase costs in git processes, transactions and CPU time, here and in the last release.

Eight phases run in eight lanes, with default settings, an agent of a few milliseconds and `true` as the test. Each
request is approved as it comes. Git's trace counts the processes of one board, and a second board is timed. The CPU
time is that of the engine, the watchdog, the server and all their children. Git's answers are remembered for a minute,
so a phase whose stages take longer starts about a dozen more processes.
"""

import json
import sqlite3
import time
from collections import Counter
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from bench import meters
from bench.scene import commit_board, scene
from bench.table import Row
from support.engine import eventually
from support.installation import RELEASE, Installation
from support.project import Project

PHASES, GIT_TARGET = 8, 60
FLUSH = 6
"""Seconds in which Prefect's server writes the events that it has kept back."""
AGENT = """
cat > /dev/null; bed=bed$LANEHERD_PHASES; mkdir $bed
echo "def water(bed): return bed.$0 * $LANEHERD_PHASES" > $bed/soil.py
sed -i.old "s/\\[ \\] Dig bed $LANEHERD_PHASES$/[x] Dig bed $LANEHERD_PHASES/" "$LANEHERD_PLAN"; rm "$LANEHERD_PLAN.old"
"""
"""It takes a few milliseconds."""
SCANNED, TOO_SHORT = "litres_per_square_metre", "litres"
"""The agent's word. A change is scanned for secrets only if it has a long one, as nearly all code does."""


@dataclass(frozen=True)
class Cost:
    """Of one phase."""

    git: float
    reads: float
    writes: float
    seconds: dict[str, float]

    @property
    def cpu(self):
        return sum(self.seconds.values())

    def __str__(self):
        parts = ", ".join(f"{name} {seconds:.2f}" for name, seconds in self.seconds.items())
        return f"{self.git:.0f} git, {self.reads:.0f} reads, {self.writes:.0f} writes, {self.cpu:.2f} CPU-s ({parts})"


class Bench:
    def __init__(self, engine, directory, released):
        self.engine, self.directory = engine, directory
        self.installation = Installation(directory / "venv")
        if not released:
            self.installation.upgrade()
        self.transactions, self.supervisors = directory / "transactions", directory / "supervisors"
        meters.install(self.installation.package, self.transactions, self.supervisors)
        self.laneherd = partial(engine.run, program=self.installation.program)

    def project(self, name, chained, word, settings):
        (self.directory / name).mkdir()
        project = Project(self.directory / name, self.engine.env)
        commit_board(project, PHASES, chained)
        defaults = {"approval": None, "check": None, "sandbox": None}
        agent = {"command": ["sh", "-c", AGENT, word]}
        project.configure(profile=agent, commands={"test": "true"}, **defaults | settings)
        return project

    def merge_all(self, project):
        """Each request is approved as it comes. The journal is read from outside, which costs the engine nothing."""
        self.laneherd("start", "board.md", cwd=project.root)
        with closing(sqlite3.connect(self.engine.home.journal)) as journal:

            def is_done():
                for id, kind in journal.execute("SELECT id, kind FROM requests WHERE state = 'open'").fetchall():
                    assert kind == "approval", self.laneherd("inbox", cwd=project.root).stdout
                    self.laneherd("approve", id, cwd=project.root)
                return not journal.execute("SELECT 1 FROM runs WHERE ended IS NULL").fetchall() and not (
                    journal.execute("SELECT 1 FROM boards WHERE state = 'running'").fetchall()
                )

            eventually(is_done, 600)
        assert len(project.merges()) == PHASES, project.merges()

    def git_processes(self, project):
        """Those that git starts itself have a parent in their id, and are left out."""
        config, trace = Path(self.engine.env["HOME"], ".gitconfig"), self.directory / "trace"
        plain = config.read_text()
        config.write_text(f"{plain}[trace2]\neventTarget = {trace}\n")
        self.merge_all(project)
        config.write_text(plain)
        events = [json.loads(line) for line in trace.read_text().splitlines()]
        return sum(event["event"] == "start" and "/" not in event["sid"] for event in events)

    def seconds(self):
        engine, server, watchdog = (self.engine.pid(name) for name in ("engine", "server", "watchdog"))
        own = psutil.Process(engine).cpu_times()
        return Counter(
            engine=sum(own[:2]) + (sum(psutil.Process(watchdog).cpu_times()[:2]) if watchdog else 0),
            server=sum(psutil.Process(server).cpu_times()[:4]),
            children=sum(own[2:4]),
            supervised=sum(map(float, self.supervisors.read_text().split())),
        )


@contextmanager
def bench(released):
    with TemporaryDirectory() as directory, scene() as (engine, _):
        made = Bench(engine, Path(directory), released)
        try:
            made.laneherd("up")
            yield made
        finally:
            made.laneherd("down")


def measure(released=False, chained=False, word=SCANNED, **settings):
    """Tracing costs CPU time, so one board is counted, which also warms the engine up, and a second one is timed."""
    with bench(released) as it:
        git = it.git_processes(it.project("counted", chained, word, settings))
        timed = it.project("timed", chained, word, settings)
        time.sleep(FLUSH)
        before, begun = it.seconds(), it.transactions.stat().st_size
        it.merge_all(timed)
        transactions = it.transactions.read_bytes()[begun:]
        time.sleep(FLUSH)
        seconds = {name: (used - before[name]) / PHASES for name, used in it.seconds().items()}
    cost = Cost(git / PHASES, transactions.count(b"r") / PHASES, transactions.count(b"w") / PHASES, seconds)
    print(f"{RELEASE if released else 'this source'} {settings or ''}: {cost}", flush=True)
    return cost


def rows():
    then = measure(released=True)
    ways = {
        "a phase": measure(),
        "one without the sandbox and the scan for secrets": measure(word=TOO_SHORT, sandbox={"enabled": False}),
        "one in a chain with `lanes.stack: 3`": measure(chained=True, lanes={"stack": 3}),
    }
    for name, now in ways.items():
        yield Row(
            f"git processes of {name}",
            f"{now.git:.0f}, and {now.reads + now.writes:,.0f} transactions",
            f"{RELEASE}: {then.git:.0f}, and {then.reads + then.writes:,.0f}",
            str(GIT_TARGET),
            now.git <= GIT_TARGET,
        )
    for name, now in ways.items():
        yield Row(
            f"our CPU time for {name}",
            f"{now.cpu:.2f} s, {now.cpu / then.cpu:.2f} of it",
            f"{RELEASE}: {then.cpu:.2f} s",
            "half of it",
            now.cpu <= then.cpu / 2,
        )
