"""What a library would cost where there is none: in the journal's statements, and in a request to the engine.

All is CPU time, and the ways take turns, so a busy machine disturbs the comparison little.

The engine has five waiting lanes. Each library is measured at its best: SQLAlchemy builds each statement only once, and
the HTTP libraries are only loaded.
"""

import json
import resource
import shutil
import statistics
import subprocess
import time
from pathlib import Path

import psutil

from bench.hooks import plain_python
from bench.scene import commit_board, scene, until_suspended
from laneherd.deployments.daemon import Daemon
from support.engine import LANEHERD

LANES, STEPS, ROUNDS, HOOK_ROUNDS = 5, 100, 3, 21
REST = 60
"""Each way gets one of the looks at the board, which come once a minute."""
IN_THE_ENGINE = "import sys\nif 'laneherd.ui.engine_main' in sys.orig_argv: import through_sqlalchemy"


def engines_time(engine, switch, work):
    """The medians with the driver alone, and with SQLAlchemy."""
    process, times = psutil.Process(Daemon(engine.home, "engine").pid()), ([], [])
    for _ in range(ROUNDS):
        for flip, taken in zip((lambda: switch.unlink(missing_ok=True), switch.touch), times, strict=True):
            flip()
            time.sleep(2)
            before = sum(process.cpu_times()[:2])
            work()
            taken.append(sum(process.cpu_times()[:2]) - before)
    return map(statistics.median, times)


def hooks_time(engine, project):
    """The library is only loaded, so this is the least that it would cost."""
    python, event = plain_python(project.stage / "venv"), json.dumps({"session_id": "chat", "cwd": str(project.root)})
    times = {library: [] for library in ("socket", "http.client", "httpx")}
    for _ in range(HOOK_ROUNDS):
        for library, taken in times.items():
            code = f"import {library}; exec(open({str(LANEHERD)!r}).read())"
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            argv = [python, "-P", "-c", code, "hook", "status-line"]
            assert subprocess.check_output(argv, input=event, env=engine.env, text=True)
            taken.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return {library: statistics.median(taken) for library, taken in times.items()}


def main():
    with scene() as (engine, project):
        (site := project.stage / "site").mkdir()
        (site / "sitecustomize.py").write_text(IN_THE_ENGINE)
        shutil.copy(Path(__file__).with_name("through_sqlalchemy.py"), site)
        switch = project.stage / "switch"
        engine.run("up", env={"PYTHONPATH": str(site), "BENCH_SWITCH": str(switch)})
        commit_board(project, LANES)
        project.configure(approval="merge")
        project.pipeline("steps:\n" + "".join(f"- run: ['true', '{number}']\n" for number in range(STEPS)), "many")
        engine.run("start", "board.md", cwd=project.root, env={"CLAUDE_CODE_SESSION_ID": "chat"})
        until_suspended(engine, LANES)
        for library, seconds in hooks_time(engine, project).items():
            print(f"the status line with {library:12} {seconds * 1000:6.1f} ms", flush=True)
        alone, library = engines_time(engine, switch, lambda: time.sleep(REST))
        print(f"the engine at rest: {alone / REST:.2%} of a core, and {library / REST:.2%} with SQLAlchemy", flush=True)
        alone, library = engines_time(engine, switch, lambda: engine.run("run", "many", "--wait", cwd=project.root))
        print(f"a step: {alone / STEPS * 1000:.1f} ms, and {library / STEPS * 1000:.1f} ms with SQLAlchemy")


if __name__ == "__main__":
    main()
