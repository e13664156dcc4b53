"""Eight independent lanes that are approved together, with `merge.batch` as it comes and at 1.

The tests sleep 20 s. Eight `laneherd approve` commands follow one another, with the default of two test runs at a time.
The culprit is the fifth piece, which fails only together with the first. The proof of the base is one further run, and
is not counted.
"""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime

from bench.scene import commit_board, scene
from bench.table import Row
from support.engine import eventually
from support.project import Project

LANES, SECONDS, CULPRIT = 8, 20, 5
APART = 7
"""The seconds between the sittings of two projects, so that neither is slowed by the other's."""
# Each start is logged with the number of beds that it sees. Two beds with one claim are red together.
TEST = """
ls | grep -c bed >> {log}; sleep {seconds}
test -z "$(cat bed*/claim 2>/dev/null | sort | uniq -d)"
"""


@dataclass(frozen=True)
class Outcome:
    proof: int
    """Test runs on the base, before any work."""
    runs: int
    """All the others that were started, by lanes and by the queue."""
    in_the_queue: int
    seconds: float
    """From the first approval to the last merge."""

    def __str__(self):
        return f"{self.seconds:.1f} s, the time of {self.seconds / SECONDS:.2f} test runs"


def configure(project, batch, **lanes):
    test = TEST.format(log=project.stage / "runs", seconds=SECONDS)
    merge = {"batch": batch} if batch else {}
    project.configure(approval="merge", commands={"test": test}, merge=merge, lanes={"max": LANES, **lanes})


def runs_of(project):
    return (project.stage / "runs").read_text().split()


def until_all_ask(engine, project, batch, culprit):
    """Only this far do the lanes run all their tests at once, to save time."""
    commit_board(project, LANES)
    configure(project, batch, max_commands=LANES)
    project.script(f"build()\nif phase in {['1', str(culprit)]}: write(f'bed{{phase}}/claim', f'{{turn}}\\n')")
    engine.run("start", "board.md", cwd=project.root)

    def asked():
        found = [each for each in engine.get("/requests", directory=str(project.root)) if each["kind"] == "approval"]
        return len(found) == LANES and sorted(found, key=lambda request: request["lane"])

    requests = eventually(asked, 600)
    configure(project, batch)
    return requests


def approve(engine, project, requests, merges, delay):
    """With one command for each, in the board's order."""
    time.sleep(delay)
    before, began = len(runs_of(project)), time.time()
    for request in requests:
        engine.run("approve", request["id"], cwd=project.root)
    eventually(lambda: engine.board(project)["merged"] == merges, 900)
    events = map(json.loads, engine.run("watch", "--json", cwd=project.root).stdout.splitlines())
    last = max(datetime.fromisoformat(event["time"]).timestamp() for event in events if event["kind"] == "pr.merged")
    runs = runs_of(project)
    proof = runs[:before].count("0")
    return Outcome(proof, len(runs) - proof, len(runs) - before, last - began)


def measure(cases):
    """Each is a project of one engine, and is given as its `merge.batch` and the place of its culprit."""
    with scene() as (engine, first), ThreadPoolExecutor(len(cases)) as pool:
        engine.run("up", cwd=first.root)
        projects = []
        for number in range(len(cases)):
            (directory := first.root.parent / f"case{number}").mkdir()
            projects.append(Project(directory, first.env))
        asked = list(pool.map(lambda project, case: until_all_ask(engine, project, *case), projects, cases))

        def sitting(number):
            merges = LANES - bool(cases[number][1])
            return approve(engine, projects[number], asked[number], merges, number * APART)

        return list(pool.map(sitting, range(len(cases))))


def rows():
    singly, singly_red, clean, red = measure([(1, None), (1, CULPRIT), (None, None), (None, CULPRIT)])

    def per_phase(outcome):
        queue, proof = outcome.in_the_queue, outcome.proof
        return f"{outcome.runs / LANES:.2f} ({outcome.runs}, {queue} of them in the queue; {proof} more for the base)"

    what = f"{LANES} independent lanes approved together, with tests of {SECONDS} s"
    return [
        Row(
            f"test runs for each phase, {what}",
            per_phase(clean),
            f"`merge.batch: 1`: {per_phase(singly)}",
            "1.5",
            clean.runs <= 1.5 * LANES,
        ),
        Row(
            "from the first of those approvals to the last merge",
            str(clean),
            f"`merge.batch: 1`: {singly}",
            "the time of 1.5",
            clean.seconds <= 1.5 * SECONDS,
        ),
        Row(
            "the same with one culprit, to the last merge of the others",
            str(red),
            f"`merge.batch: 1`: {singly_red}",
            "the time of 5",
            red.seconds <= 5 * SECONDS,
        ),
    ]
