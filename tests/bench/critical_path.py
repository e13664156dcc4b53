"""A board's time beside its schedule without overhead, and a chain's time with and without stacking.

The time is from the first agent's start to the last merge, with `lanes.stack: 3`. Agent and tests sleep. Of the 40
phases, each after the eighth needs one or two earlier ones, and the longest chain has nine. They need no approval, and
`lanes.max_commands` is 8. With no overhead, a phase is its agent and one test run, and merges at once. The chain of 10
is one lane, with the same agent and tests.
"""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from bench.garden_board import AGENT, LANES, TESTS, dependencies, without_overhead
from bench.scene import scene
from bench.table import Row
from support.project import board_text, plan_text

STACK, CHAIN, APPROVAL_AFTER = 3, 10, 60


def run_board(needs, lanes, approval, **settings):
    """The time from the first agent's start to the last merge, and the number of test runs."""
    with scene() as (engine, project):
        table = "\n".join(f"{n} | {', '.join(map(str, needs[n]))} | `bed{n}/**` | " for n in needs)
        rows = ((lanes(n), n, "") for n in needs)
        project.commit({"PLAN.md": plan_text(len(needs), table), "board.md": board_text(*rows)})
        turns, tests = project.stage / "turns", project.stage / "tests"
        project.configure(commands={"test": f"echo >> {tests}; sleep {TESTS}"}, approval=approval, lanes=settings)
        project.script(f"print(time.time(), file=open({str(turns)!r}, 'a'), flush=True); time.sleep({AGENT}); build()")
        engine.run("start", "board.md", cwd=project.root)
        approve_late(engine, project)
        events = map(json.loads, engine.run("watch", "--json", cwd=project.root).stdout.splitlines())
        merged = [datetime.fromisoformat(each["time"]).timestamp() for each in events if each["kind"] == "pr.merged"]
        began = [*map(float, turns.read_text().split())]
        assert len(merged) == len(began) == len(needs), (merged, began)
        return max(merged) - min(began), tests.read_text().count("\n")


def approve_late(engine, project):
    """Until the board has ended."""
    due = {}
    while engine.board(project)["state"] == "running":
        for request in engine.get("/requests", directory=str(project.root)):
            assert request["kind"] == "approval", request
            if time.monotonic() >= due.setdefault(request["id"], time.monotonic() + APPROVAL_AFTER):
                engine.run("approve", request["id"], cwd=project.root)
        time.sleep(1)


def forty():
    needs = dependencies()
    took, runs = run_board(needs, "lane{}".format, "never", max=LANES, max_commands=LANES, stack=STACK)
    ideal = without_overhead(needs)
    return Row(
        f"{len(needs)} phases with dependencies, {LANES} lanes, a {AGENT} s agent and {TESTS} s tests",
        f"{took:.0f} s, {took / ideal:.2f} times; {runs} test runs",
        f"the same schedule with no overhead: {ideal} s",
        "1.15 times",
        took <= 1.15 * ideal,
    )


def chain():
    """The two boards run side by side, since they mostly sleep."""
    needs = {phase: [phase - 1] if phase > 1 else [] for phase in range(1, CHAIN + 1)}
    with ThreadPoolExecutor() as pool:
        boards = [pool.submit(run_board, needs, lambda _: "beds", "merge", stack=stack) for stack in (STACK, 0)]
    stacked, plain = (board.result()[0] for board in boards)
    return Row(
        f"a chain of {CHAIN}, each approved {APPROVAL_AFTER} s after it is asked, with `lanes.stack: {STACK}`",
        f"{stacked:.0f} s, {stacked / plain:.2f} of it",
        f"without stacking: {plain:.0f} s",
        "under half",
        stacked < plain / 2,
    )


def rows():
    return [forty(), chain()]
