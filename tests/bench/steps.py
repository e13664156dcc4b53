"""What a pipeline step costs over its bare command, on a real engine and Prefect server. Run by `make bench`.

Pipelines of 100 and 1,000 `run` steps call `true`, and a bare Python loop runs the same commands. A run is timed from
its journal row to its end. Each figure is the median of three rounds. A step's cost includes a Prefect task run, a
supervised child, and journal commits that each wait for the disk.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

from support.engine import Engine
from support.project import Project, clean_environment

ROUNDS = 3
TARGET_MS = 30
TARGET_RATIO = 12


def bare(count):
    began = time.perf_counter()
    for _ in range(count):
        subprocess.run(["true"], check=True)
    return time.perf_counter() - began


def through_the_engine(engine, project, count):
    """From the run's row being written to its end, so with its flow run and without the command line."""
    project.pipeline("steps:\n" + "".join(f"- run: ['true', '{number}']\n" for number in range(count)), "many")
    run = engine.json("run", "many", "--wait", cwd=project.root)
    return (datetime.fromisoformat(run["ended"]) - datetime.fromisoformat(run["started"])).total_seconds()


def main():
    with tempfile.TemporaryDirectory() as directory:
        env = clean_environment(Path(directory, "user"))
        engine, project = Engine(Path(directory, "state"), env), Project(Path(directory), env)
        try:
            through_the_engine(engine, project, 10)
            rounds = [
                {n: (through_the_engine(engine, project, n), bare(n)) for n in (100, 1000)} for _ in range(ROUNDS)
            ]
        finally:
            engine.run("down")
    print(f"Median of {ROUNDS}, on {os.cpu_count()} cores, Python {sys.version.split()[0]}")
    took = {}
    for count in (100, 1000):
        took[count], alone = (statistics.median(each[count][side] for each in rounds) for side in (0, 1))
        over = (took[count] - alone) / count * 1000
        print(f"{count:5} steps: {took[count]:6.2f} s, bare {alone:5.2f} s, {over:.1f} ms a step (target {TARGET_MS})")
    print(f"1,000 steps take {took[1000] / took[100]:.1f} times as long as 100 (target {TARGET_RATIO})")


if __name__ == "__main__":
    main()
