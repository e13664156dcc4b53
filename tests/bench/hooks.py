"""How long the hooks of a lane's agent and of a coordinator take, beside a Python that does nothing.

A lane's hook is started through `sh`, as in a pane. Of a coordinator's hooks the guards read only the command, and the
others ask the engine, which has one lane waiting for an approval. Each figure is the median of 40 calls, taken in
turns. The baseline and the coordinator's hooks run in a new virtual environment that finds laneherd as an ordinary
install does, since an editable install slows down the start of every Python and would flatter the ratio.
"""

import json
import os
import shlex
import statistics
import subprocess
import sys
import sysconfig
import time
import venv
from pathlib import Path

import laneherd
from bench.scene import scene
from bench.table import Row, duration
from laneherd.adapters.agents.claude import hook
from laneherd.adapters.terminals.seating import SCRIPT
from support.engine import LANEHERD
from support.project import plan_text

ROUNDS, TARGET = 40, 4
NOTHING, IN_A_LANE = "python -c pass", "a lane's agent, before a tool"


def plain_python(directory):
    """As after an ordinary install. The finder of an editable one would slow down the baseline most of all."""
    venv.create(directory, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": directory}))
    (packages / "laneherd").symlink_to(Path(laneherd.__file__).parent)
    (packages / "others.pth").write_text("\n".join(path for path in sys.path if path.endswith("site-packages")))
    return directory / "bin" / "python"


def cases(python, stage):
    def of_a_coordinator(name, **event):
        return [python, LANEHERD, "hook", name], event

    def guard(name, command):
        return of_a_coordinator(name, tool_name="Bash", tool_input={"command": command})

    call = {"hook_event_name": "PreToolUse", "transcript_path": "log", "tool_input": {"command": "make test"}}
    return {
        NOTHING: ([python, "-c", "pass"], {}),
        IN_A_LANE: (["sh", "-c", f"exec {shlex.join([*SCRIPT, hook.__file__, str(stage)])}"], call),
        "a guard, on a command that is not its concern": guard("git-guard", "make test"),
        "git-guard, passing a commit": guard("git-guard", "git add -A && git commit -m 'Say git push'"),
        "git-guard, refusing": guard("git-guard", "git -C . push"),
        "watch-guard, refusing": guard("watch-guard", "laneherd watch &"),
        "status-line": of_a_coordinator("status-line"),
        "stop, holding": of_a_coordinator("stop"),
        "session-start, restoring": of_a_coordinator("session-start", source="compact"),
    }


def measure(engine, project):
    """The cases take turns, so that a busy moment falls on all of them."""
    calls = cases(plain_python(project.stage / "venv"), project.stage)
    times = {case: [] for case in calls}
    os.mkfifo(spool := project.stage / "spool")
    env = engine.env | {"LANEHERD_SPOOL": str(spool)}
    with os.fdopen(os.open(spool, os.O_RDONLY | os.O_NONBLOCK), "rb") as spooled:
        for _ in range(ROUNDS):
            for case, (command, event) in calls.items():
                given = json.dumps({"session_id": "chat", "cwd": str(project.root)} | event)
                began = time.perf_counter()
                done = subprocess.run(command, input=given, env=env, capture_output=True, text=True)
                times[case].append(time.perf_counter() - began)
                assert not done.stderr and bool(done.stdout) == case.endswith(("ing", "line")), done
                assert "does not answer" not in done.stdout, done
            assert json.loads(spooled.read())["hook"] == "PreToolUse"
    return {case: statistics.median(each) for case, each in times.items()}


def rows():
    with scene() as (engine, project):
        project.commit({"PLAN.md": plan_text(1)})
        project.configure(approval="merge")
        engine.run("start", "PLAN.md", cwd=project.root, env={"CLAUDE_CODE_SESSION_ID": "chat"})
        engine.request(project)
        medians = measure(engine, project)
    for case, seconds in medians.items():
        print(f"{case:48} {seconds * 1000:6.1f} ms  {seconds / medians[NOTHING]:4.1f} times")
    nothing, in_a_lane = medians.pop(NOTHING), medians.pop(IN_A_LANE)
    return [
        Row(
            what,
            f"{duration(seconds)}, {seconds / nothing:.1f} times",
            f"`python -c pass`: {duration(nothing)}",
            "4 times",
            seconds <= nothing * TARGET,
        )
        for what, seconds in (
            ("an agent hook", in_a_lane),
            ("the slowest hook of a coordinator", max(medians.values())),
        )
    ]
