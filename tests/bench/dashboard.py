"""The overview with 200 lanes that each wait for an approval. Run by `make bench`."""

import statistics
import tempfile
import time
from pathlib import Path

import httpx

from support.chromium import chromium
from support.engine import Engine
from support.project import Project, board_text, clean_environment, plan_text

LANES, ROUNDS = 200, 20


def fill(engine, project):
    numbers = range(1, LANES + 1)
    plan = plan_text(LANES, "\n".join(f"{n} | | `bed{n}/**` | " for n in numbers))
    project.commit({"PLAN.md": plan, "board.md": board_text(*((f"lane{n}", n, "") for n in numbers))})
    project.configure(approval="merge")
    engine.run("start", "board.md", cwd=project.root)
    while len(requests := engine.get("/requests", directory=str(project.root))) < LANES:
        time.sleep(5)
    time.sleep(5)
    return requests


def measure(engine, project):
    requests, endpoints, drawn, shown = fill(engine, project), engine.home.endpoints(), [], []
    owner = {"authorization": f"Bearer {endpoints.owner_token}"}
    with chromium() as (page, _), httpx.Client(base_url=endpoints.engine_url, trust_env=False, timeout=60) as http:
        page.goto(engine.json("board", cwd=project.root)["url"])
        page.wait_for_selector("#requests")
        http.cookies.update({cookie["name"]: cookie["value"] for cookie in page.context.cookies()})
        time.sleep(2)
        for _ in range(ROUNDS):
            drawn.append(http.get("/board").raise_for_status().elapsed.total_seconds())
        for request in requests[:ROUNDS]:
            began = time.perf_counter()
            http.post(f"/requests/{request['id']}", json={"verb": "approve"}, headers=owner).raise_for_status()
            page.wait_for_function("id => !document.getElementById(id)", arg=f"request-{request['id']}")
            shown.append(time.perf_counter() - began)
            time.sleep(2)
    return {"the overview is served (target 200 ms)": drawn, "a change shows in Chromium (target 1,000 ms)": shown}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        env = clean_environment(Path(directory, "user"))
        engine = Engine(Path(directory, "state"), env)
        try:
            for what, times in measure(engine, Project(Path(directory), env)).items():
                print(f"{what}: median {statistics.median(times) * 1000:.0f} ms, slowest {max(times) * 1000:.0f} ms")
        finally:
            engine.run("down")
