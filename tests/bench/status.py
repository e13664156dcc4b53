"""`laneherd status` with 50 lanes that each wait for an approval, beside importing Prefect.

The figure is the median of nine calls, taken in turn with nine imports.
"""

import statistics
import sys
import time

from bench.scene import commit_board, scene, until_suspended
from bench.table import Row, duration

LANES, ROUNDS = 50, 9


def rows():
    ours, theirs = [], []
    with scene() as (engine, project):
        commit_board(project, LANES)
        project.configure(approval="merge")
        engine.run("start", "board.md", cwd=project.root)
        until_suspended(engine, LANES)
        for _ in range(ROUNDS):
            began = time.perf_counter()
            shown = engine.run("status", cwd=project.root).stdout
            ours.append((between := time.perf_counter()) - began)
            engine.run("-c", "from prefect import flow", program=sys.executable, env={"DO_NOT_TRACK": "1"})
            theirs.append(time.perf_counter() - between)
            assert shown.count(" blocked ") == LANES, shown
    status, prefect = statistics.median(ours), statistics.median(theirs)
    return [
        Row(
            "`status` with 50 lanes",
            f"{duration(status)}, {status / prefect:.2f} of it",
            f'`python -c "from prefect import flow"`: {duration(prefect)}',
            "a fifth of it",
            status <= prefect / 5,
        )
    ]
