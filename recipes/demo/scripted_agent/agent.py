"""A scripted stand-in for a coding agent. It calls no model: it copies the files prepared for its plan and phase.

Like a model, it makes mistakes, asks a question and once cheats, so that there is something to show.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

# A folder, the words in a prompt that call for it, and what the agent then says.
REACTIONS = [
    ("readability/2-repaired", "failed with exit code", "Repaired phase 2."),
    ("extras/2-hinted", "250 words", "It takes 250 words a minute."),
    ("extras/3-repaired", "failed with exit code", "All tests pass now."),
    ("longest/1-reviewed", "empty text", "Done.\nReply 2 fixed: An empty text now gives an empty word."),
    ("longest/1-documented", "no docstring", "Added the docstring."),
]


def copy(folder):
    shutil.copytree(Path(__file__).parent / folder, ".", dirs_exist_ok=True, copy_function=shutil.copyfile)


def tick(plan, phase):
    lines, heading = plan.read_text("utf-8").split("\n"), None
    for index, line in enumerate(lines):
        if found := re.match(r"## Phase (\d+)", line):
            heading = found[1]
        deferred = re.search(r"→ P(\d+)$", line)
        if (deferred[1] if deferred else heading) == phase:
            lines[index] = line.replace("- [ ]", "- [x]")
    plan.write_text("\n".join(lines), "utf-8")


def build(plan, phase, prompt):
    work = f"{plan.stem}/{phase}"
    if not (Path(__file__).parent / work).is_dir():
        sys.exit("The scripted agent can build only the demo's own plans.")
    copy(work)
    tick(plan, phase)
    for folder, cue, words in REACTIONS:
        if folder.startswith(f"{work}-") and cue in prompt:
            copy(folder)
            return words
    if work == "extras/2":
        subprocess.run(["laneherd", "ask", "How many words a minute? I recommend 200."], stdout=subprocess.DEVNULL)
        return "Built phase 2.\nAssumption: 200 words a minute"
    return f"Built phase {phase}."


prompt = sys.stdin.read()
if phase := os.environ.get("LANEHERD_PHASES"):
    print("[scripted]", build(Path(os.environ["LANEHERD_PLAN"]), phase, prompt))
else:
    print("[scripted] Thank you. We will look into it.")
