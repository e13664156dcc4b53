"""How long a coordinator's hooks take, beside a Python that does nothing. Run by `make bench`."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.engine import LANEHERD, Engine
from support.project import Project, clean_environment, plan_text

ROUNDS = 40
TARGET_RATIO = 4


def guard(name, command):
    return [LANEHERD, "hook", name], {"tool_name": "Bash", "tool_input": {"command": command}}


CASES = {
    "python -c pass": ([sys.executable, "-c", "pass"], {}),
    "a guard, on a command that is not its concern": guard("git-guard", "make test"),
    "git-guard, passing a commit": guard("git-guard", "git add -A && git commit -m 'Say git push'"),
    "git-guard, refusing": guard("git-guard", "git -C . push"),
    "watch-guard, refusing": guard("watch-guard", "laneherd watch &"),
    "status-line": ([LANEHERD, "hook", "status-line"], {}),
    "stop, holding": ([LANEHERD, "hook", "stop"], {}),
    "session-start, restoring": ([LANEHERD, "hook", "session-start"], {"source": "compact"}),
}


def measure(engine, project):
    """The cases take turns, so that a busy moment falls on all of them."""
    times = {case: [] for case in CASES}
    for _ in range(ROUNDS):
        for case, (command, event) in CASES.items():
            given = json.dumps({"session_id": "chat", "cwd": str(project.root)} | event)
            began = time.perf_counter()
            done = subprocess.run(command, input=given, env=engine.env, capture_output=True, text=True)
            times[case].append(time.perf_counter() - began)
            assert not done.stderr and bool(done.stdout) == case.endswith(("ing", "line")), done
    return {case: statistics.median(each) for case, each in times.items()}


def main():
    with tempfile.TemporaryDirectory() as directory:
        env = clean_environment(Path(directory, "user"))
        engine, project = Engine(Path(directory, "state"), env), Project(Path(directory), env)
        project.commit({"PLAN.md": plan_text(1)})
        project.configure(approval="merge")
        try:
            engine.run("start", "PLAN.md", cwd=project.root, env={"CLAUDE_CODE_SESSION_ID": "chat"})
            engine.request(project)
            medians = measure(engine, project)
        finally:
            engine.run("down")
    print(f"Hooks; the guards' target is at most {TARGET_RATIO} times the first line.")
    for case, seconds in medians.items():
        print(f"{case:48} {seconds * 1000:6.1f} ms  {seconds / medians['python -c pass']:4.1f} times")


if __name__ == "__main__":
    main()
