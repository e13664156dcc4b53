"""From a crash or a hang of the engine until a new one has run a pipeline, and what the watchdog costs at rest.

An idle engine gets SIGKILL three times, and SIGSTOP three times. The time is from the signal until `laneherd run
--wait` has finished a one-step pipeline. Of a hang's time, 15 s pass before it counts as one.
"""

import os
import signal
import statistics
import time

import psutil

from bench.scene import scene
from bench.table import Row, duration
from support.engine import eventually

ROUNDS, TARGET, AT_REST = 3, 30, 60
APART = 20
"""Or the rounds would be a crash loop."""


def comeback(engine, project, fate):
    time.sleep(APART)
    victim, began = engine.pid(), time.perf_counter()
    os.kill(victim, fate)
    eventually(lambda: engine.pid() not in (None, victim))
    engine.run("run", "once", "--wait", cwd=project.root)
    return time.perf_counter() - began


def rows():
    with scene() as (engine, project):
        project.pipeline("steps: [run: ['true']]", "once")
        engine.run("up", cwd=project.root)
        watchdog = psutil.Process(engine.pid("watchdog"))
        before = sum(watchdog.cpu_times()[:2])
        time.sleep(AT_REST)
        percent = 100 * (sum(watchdog.cpu_times()[:2]) - before) / AT_REST
        print(f"The watchdog at rest: {percent:.2f}% of a core, {watchdog.memory_info().rss / 1e6:.0f} MB", flush=True)
        for what, fate in (("a crash", signal.SIGKILL), ("a hang", signal.SIGSTOP)):
            times = [comeback(engine, project, fate) for _ in range(ROUNDS)]
            measured = f"{duration(statistics.median(times))}; slowest {duration(max(times))}"
            yield Row(f"{what} to a finished run on the next engine", measured, "", f"{TARGET} s", max(times) <= TARGET)
