"""`laneherd up` after a `down`, beside `prefect server start` until it is healthy. Both have their databases.

The figure is the median of three, after one that is not counted.
"""

import statistics
import time

from bench.scene import scene
from bench.stock import stock_server
from bench.table import Row, duration

ROUNDS, TARGET = 3, 1.5


def both(engine, project):
    began = time.perf_counter()
    engine.run("up", cwd=project.root)
    ours = time.perf_counter() - began
    engine.run("down")
    began = time.perf_counter()
    with stock_server(project.env):
        return ours, time.perf_counter() - began


def rows():
    with scene() as (engine, project):
        _, *warm = (both(engine, project) for _ in range(1 + ROUNDS))
    ours, theirs = map(statistics.median, zip(*warm, strict=True))
    return [
        Row(
            "`up`, warm",
            f"{duration(ours)}, {ours / theirs:.2f} times",
            f"`prefect server start` until healthy: {duration(theirs)}",
            "1.5 times",
            ours <= theirs * TARGET,
        )
    ]
