"""From starting `laneherd approve` to the next step's command running, beside a run through Prefect's `serve()`.

A pipeline has 40 approvals, each followed by `touch`. Once Prefect shows the run as suspended, the time is from
starting the command to the file's time. The baseline is 20 runs of a served flow on a default server, one after
another, from the request that creates each to its first line of code. `serve()` polls every second here; its default is
ten.
"""

import json
import sys
import time
from pathlib import Path

import httpx

from bench.scene import scene, until_suspended
from bench.stock import running, stock_server
from bench.table import Row, duration, p95
from support.engine import eventually

SAMPLES, BASELINE_SAMPLES, TARGET = 40, 20, 1


def approvals(engine, project):
    steps = [
        step
        for number in range(SAMPLES)
        for step in (
            {"uses": "ask.approval", "with": {"text": "Go on?"}},
            {"run": ["touch", f"{project.stage}/{number}"]},
        )
    ]
    project.pipeline(json.dumps({"steps": steps}), "gates")
    engine.run("run", "gates", cwd=project.root)
    for number in range(SAMPLES):
        request, touched = engine.request(project), project.stage / str(number)
        until_suspended(engine, 1)
        began = time.time()
        engine.run("approve", request["id"], cwd=project.root)
        eventually(touched.exists)
        yield touched.stat().st_mtime - began


def served_runs(project):
    """`serve()` looks for runs every second here, which is the most that it can; by default it is every ten."""
    flow = [sys.executable, "-P", Path(__file__).with_name("served_flow.py")]
    with (
        stock_server(project.env) as env,
        running(flow, env | {"PREFECT_RUNNER_POLL_FREQUENCY": "1"}),
        httpx.Client(base_url=env["PREFECT_API_URL"], trust_env=False, verify=False, timeout=60) as http,
    ):
        deployment = eventually(lambda: http.post("/deployments/filter").json())[0]["id"]
        for number in range(BASELINE_SAMPLES):
            yield served_run(http, deployment, project.stage / f"served{number}")


def served_run(http, deployment, file):
    def create():
        """A busy server refuses, and that is not held against it."""
        began = time.time()
        answer = http.post(f"/deployments/{deployment}/create_flow_run", json={"parameters": {"file": str(file)}})
        return answer.is_success and (began, answer.json()["id"])

    began, run = eventually(create)
    eventually(file.exists)
    eventually(lambda: http.get(f"/flow_runs/{run}").json().get("state_type") == "COMPLETED")
    return float(file.read_text()) - began


def rows():
    with scene() as (engine, project):
        ours = p95(list(approvals(engine, project)))
        engine.run("down")
        theirs = p95(list(served_runs(project)))
    return [
        Row(
            "an approval to the next step running, p95",
            duration(ours),
            f"a run through Prefect's `serve()`: {duration(theirs)}",
            "half of it, and 1 s",
            ours <= min(theirs / 2, TARGET),
        )
    ]
