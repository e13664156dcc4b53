"""What the server and the engine cost while lanes wait, beside a default Prefect server that has nothing to do.

An engine with default settings completes 1,000 runs of a one-step pipeline. Then its board grows until 50 lanes wait
for an approval, and later 500, in plans of 50 phases each. At each size the CPU time of two minutes is counted, which
hold two scheduled looks at the board and no reminder. It includes the server, the engine, the process that forks
supervisors, and children that have ended, such as git. Memory is the sum of their resident sizes. The default server
idles in the same two minutes.

What grows with the lanes is the look at the board, which reads every row once a minute, and a `stat` of each waiting
branch every four seconds. A move of the base branch by anyone but the queue is not rest: on the local forge it costs
several git commands for each waiting lane, to find out whether someone has merged that by hand.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass

import httpx
import psutil

from bench.scene import scene, until_suspended
from bench.stock import stock_server
from bench.table import Row
from laneherd.core.inbox.reports import REMINDERS
from laneherd.journal.db.database import Journal
from support.project import board_text, plan_text

PHASES = 50
"""Of each plan."""
TARGET_RATIO, TARGET_MB = 1.5, 450
SETTLING = 15


@dataclass(frozen=True)
class Cost:
    percent: float
    """Of one core."""
    megabytes: float

    def __str__(self):
        return f"{self.percent:.1f}% of a core, {self.megabytes:.0f} MB"


def run_pipelines(engine, project, count):
    project.pipeline("steps: [run: ['true']]", "once")
    endpoints, here = engine.home.endpoints(), {"directory": str(project.root)}
    owner = {"authorization": f"Bearer {endpoints.owner_token}"}

    def run_one(_):
        asked = here | {"env": engine.env, "pipeline": "once", "inputs": {}}
        run = http.post("/runs", json=asked).raise_for_status().json()
        while not run["ended"]:
            wish = here | {"name": run["id"], "unlike": f"{run['state']}: {run['reason']}"}
            run = http.get("/run", params=wish).raise_for_status().json()
        assert run["state"] == "completed", run

    with (
        httpx.Client(base_url=endpoints.engine_url, headers=owner, trust_env=False, timeout=60) as http,
        ThreadPoolExecutor(4) as pool,
    ):
        list(pool.map(run_one, range(count)))


def fill(engine, project, lanes):
    """Grows the board until so many lanes wait for their approval."""
    rows = [(f"plot{number // PHASES}", number % PHASES + 1) for number in range(lanes)]
    plans = {
        f"{plot}.md": plan_text(PHASES, "\n".join(f"{n} | | `{plot}/bed{n}/**` | " for n in range(1, PHASES + 1)))
        for plot, _ in rows
    }
    table = "".join(f"| {plot}-{n} | | [Garden]({plot}.md) | {n} | | |\n" for plot, n in rows)
    project.script("write(f\"{Path(os.environ['LANEHERD_PLAN']).stem}/bed{phase}/soil.txt\"); tick()")
    project.commit(plans | {"board.md": board_text() + table})
    project.configure(approval="merge")
    engine.run("start", "board.md", cwd=project.root)
    while len(requests := engine.get("/requests", directory=str(project.root))) < lanes:
        time.sleep(5)
    assert {request["kind"] for request in requests} == {"approval"}, requests
    until_suspended(engine, lanes)
    # A reminder is not rest, and falls into the window if the filling has taken ten minutes.
    with closing(Journal(engine.home.journal)) as journal, journal.write() as tx:
        for request in tx.requests.all(state="open"):
            tx.requests.update(request.id, reminded=len(REMINDERS))


def processes_of(url):
    """A server and its clients, by their environment, which also finds the detached one that forks supervisors."""
    found = set()
    for process in psutil.process_iter(["environ"]):
        if (process.info["environ"] or {}).get("PREFECT_API_URL") == url:
            found |= {process, *process.children(recursive=True)}
    assert found
    return found


def usage(url):
    """CPU seconds, with those of children that have ended, and resident megabytes: what is shared counts twice."""
    while True:
        with suppress(psutil.NoSuchProcess):
            group = processes_of(url)
            return sum(sum(each.cpu_times()[:4]) for each in group), sum(each.memory_info().rss for each in group) / 1e6


def costs(urls, window):
    """All in the same window. The memory is the higher of that at its two ends."""
    before, began = [usage(url) for url in urls], time.monotonic()
    time.sleep(window)
    after, took = [usage(url) for url in urls], time.monotonic() - began
    return [
        Cost(100 * (last[0] - first[0]) / took, max(first[1], last[1]))
        for first, last in zip(before, after, strict=True)
    ]


def measure(runs, sizes, window):
    """For each number of lanes, our cost and the baseline's."""
    with scene() as (engine, project), stock_server(project.env) as stock:
        engine.run("up", cwd=project.root)
        urls = [engine.json("env")["PREFECT_API_URL"], stock["PREFECT_API_URL"]]
        run_pipelines(engine, project, runs)
        for lanes in sizes:
            fill(engine, project, lanes)
            time.sleep(SETTLING)
            ours, baseline = costs(urls, window)
            print(f"{lanes} lanes: {ours}; the baseline: {baseline}", flush=True)
            yield ours, baseline


def rows(runs=1000, few=50, many=500, window=120):
    """The window is whole minutes, so that it holds its share of the board's scheduled flow runs."""
    (small, baseline), (large, _) = measure(runs, (few, many), window)
    over = small.percent / baseline.percent
    cpu, memory = large.percent / small.percent, large.megabytes / small.megabytes
    return [
        Row(
            f"server and engine with {few} waiting lanes, after {runs:,} runs",
            f"{small}: {over:.2f} times the CPU",
            f"an idle default Prefect server: {baseline}",
            f"{TARGET_RATIO} times its CPU, and {TARGET_MB} MB in all",
            over <= TARGET_RATIO and small.megabytes <= TARGET_MB,
        ),
        Row(
            f"the same with {many}",
            f"{large}: {cpu:.2f} and {memory:.2f} times",
            f"our own {few}: {small}",
            f"{TARGET_RATIO} times the CPU and memory",
            max(cpu, memory) <= TARGET_RATIO,
        ),
    ]
