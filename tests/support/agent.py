"""A `command` agent that notes its prompt and runs the test's script. Started as Claude Code, it has `talk`."""

import json
import os
import runpy
import subprocess
import sys
import time
from pathlib import Path

if sys.argv[2:4] == ["auth", "status"]:
    sys.exit("It has no login.")
stage = Path(sys.argv[1])
ticket = os.environ.get("LANEHERD_TICKET")
phase = ticket or os.environ.get("LANEHERD_PHASES", "")
talk = runpy.run_path(str(Path(__file__).with_name("talk.py")))["Talk"](stage) if "--print" in sys.argv else None
prompt = talk.prompt if talk else sys.stdin.read()
with (stage / "prompts").open("a") as log:
    log.write(json.dumps([phase, prompt]) + "\n")
turn = sum(json.loads(line)[0] == phase for line in (stage / "prompts").read_text().splitlines())


def write(name, text="made\n"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def tick(phases=phase):
    plan = Path(os.environ["LANEHERD_PLAN"])
    for number in phases.split():
        plan.write_text(plan.read_text().replace(f"[ ] Dig bed {number}\n", f"[x] Dig bed {number}\n"))


def build():
    for number in phase.split():
        write(f"bed{number}/soil.txt")
    if ticket:
        print(f"Dug {ticket}.")
    else:
        tick()


def hold(name="go"):
    """Until the test releases it."""
    deadline = time.monotonic() + 180
    while not (stage / name).exists() and time.monotonic() < deadline:
        time.sleep(0.02)


def sh(command):
    return subprocess.run(command, shell=True, capture_output=True, text=True)


exec((stage / "script.py").read_text())
if talk:
    talk.finish()
