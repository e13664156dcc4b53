"""The overview with 200 lanes that each wait for an approval, and the page of a 500-file diff. Run by `make bench`.

The overview is fetched 20 times. Then 20 requests are approved, one after another, and each is timed until it has left
the page in Chromium. In another engine, five lanes each edit every hundredth line of 500 files from Python's library.
Each request's page is fetched once cold, then again, and then opened in Chromium.
"""

import os
import statistics
import sysconfig
import tempfile
import time
from pathlib import Path

import httpx

from support.chromium import chromium
from support.engine import Engine
from support.project import Project, board_text, clean_environment, plan_text

LANES, ROUNDS = 200, 20
FILES, DIFFS = 500, 5
# About every hundredth line is edited, and gets a new one after it.
EDIT = """
for file in Path("src").rglob("*.py"):
    lines = file.read_bytes().split(b"\\n")
    for place in range(int(phase), len(lines), 100):
        lines[place] += b"  # checked\\n# and noted in phase " + phase.encode()
    file.write_bytes(b"\\n".join(lines))
tick()
"""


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


def fill_with_large_diffs(engine, project):
    """The files are those of Python's own library."""
    library = Path(sysconfig.get_path("stdlib"))
    found = [file for file in sorted(library.rglob("*.py")) if not {"site-packages", "test", "tests"} & {*file.parts}]
    found = [file for file in found if 500 < file.stat().st_size < 200_000 and "test" not in file.name][:FILES]
    assert len(found) == FILES
    files = {f"src/{file.relative_to(library)}": file.read_text("utf-8", "replace") for file in found}
    numbers = range(1, DIFFS + 1)
    plan = plan_text(DIFFS, "\n".join(f"{n} | | | " for n in numbers))
    project.commit(files | {"PLAN.md": plan, "board.md": board_text(*((f"lane{n}", n, "") for n in numbers))})
    project.git("gc", "--quiet")
    project.script(EDIT)
    project.configure(approval="merge")
    engine.run("start", "board.md", cwd=project.root)
    while len(requests := engine.get("/requests", directory=str(project.root))) < DIFFS:
        time.sleep(2)
    assert {request["kind"] for request in requests} == {"approval"}, requests
    time.sleep(5)
    print(f"{FILES} files of {sum(map(len, files.values())) / 1e6:.1f} MB; the load is {os.getloadavg()[0]:.1f}")
    return requests


def measure_large_diffs(engine, project):
    """Each diff is cold: the engine has never read it. The first is also the first request that it draws."""
    paths = [f"/board/requests/{request['id']}" for request in fill_with_large_diffs(engine, project)]
    origin, coloured = engine.home.endpoints().engine_url, []
    with chromium() as (page, _), httpx.Client(base_url=origin, trust_env=False, timeout=60) as http:
        page.goto(engine.json("board", cwd=project.root)["url"])
        page.wait_for_selector("#requests")
        http.cookies.update({cookie["name"]: cookie["value"] for cookie in page.context.cookies()})
        page.goto("about:blank")
        time.sleep(2)
        cold, again = ([http.get(path).raise_for_status() for path in paths] for _ in range(2))
        assert all(answer.text.count('<section class="file') == FILES + 1 for answer in cold)
        for path in paths:
            began = time.perf_counter()
            page.goto(origin + path)
            page.wait_for_selector(".line .k, .line .s")
            coloured.append(time.perf_counter() - began)
    return {
        "a 500-file diff is served, cold (target 300 ms)": [answer.elapsed.total_seconds() for answer in cold],
        "it is served again": [answer.elapsed.total_seconds() for answer in again],
        "its first file has colours in Chromium": coloured,
    }


def report(measure):
    with tempfile.TemporaryDirectory() as directory:
        env = clean_environment(Path(directory, "user"))
        engine = Engine(Path(directory, "state"), env)
        try:
            for what, times in measure(engine, Project(Path(directory), env)).items():
                print(f"{what}: median {statistics.median(times) * 1000:.0f} ms, slowest {max(times) * 1000:.0f} ms")
        finally:
            engine.run("down")


if __name__ == "__main__":
    report(measure)
    report(measure_large_diffs)
