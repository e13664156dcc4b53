"""From a phase being ready to its merge on the local forge, beside the same git commands by hand.

11 phases form a chain, each in a new lane, with `approval: never`. A merge makes the next phase ready, so the time is
from one `pr.merged` to the next, less what the agent's script took. The start of the agent's Python and the check,
which is `true`, stay in. The figure is the median of ten. The baseline is `worktree add`, `add`, `commit`, `merge
--squash`, `commit`, `worktree remove` and `branch -D`.
"""

import json
import statistics
import time
from datetime import datetime
from itertools import pairwise

from bench.scene import commit_board, merge_by_hand, scene
from bench.table import Row, duration

SAMPLES, TARGET = 10, 4


def through_the_engine(engine, project):
    """In a chain, one merge is what makes the next phase ready. Its check is `true`, and is left in."""
    commit_board(project, SAMPLES + 1, chained=True)
    project.configure(commands={"test": "true"})
    project.script("began = time.time()\nbuild()\nwrite(stage / f'took{phase}', str(time.time() - began))")
    engine.run("start", "board.md", "--wait", cwd=project.root)
    events = map(json.loads, engine.run("watch", "--json", cwd=project.root).stdout.splitlines())
    merged = [datetime.fromisoformat(event["time"]).timestamp() for event in events if event["kind"] == "pr.merged"]
    assert len(merged) == SAMPLES + 1, merged
    agents = [float((project.stage / f"took{phase}").read_text()) for phase in range(2, SAMPLES + 2)]
    return [later - earlier - agent for (earlier, later), agent in zip(pairwise(merged), agents, strict=True)]


def by_hand(project, name):
    began = time.perf_counter()
    merge_by_hand(project, name)
    return time.perf_counter() - began


def rows():
    with scene() as (engine, project):
        ours = through_the_engine(engine, project)
        theirs = statistics.median(by_hand(project, f"hand{number}") for number in range(SAMPLES))
    return [
        Row(
            "ready to merged on the local forge, less the agent and the checks",
            f"{duration(statistics.median(ours))}; slowest {duration(max(ours))}",
            f"the same git commands by hand: {duration(theirs)}",
            "4 s more",
            statistics.median(ours) <= theirs + TARGET,
        )
    ]
