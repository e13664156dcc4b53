"""A scripted stand-in for a coding agent. It calls no model: it copies the files prepared for its phase.

Its first try at phase 2 has a fault, so that the demo shows a repair.
"""

import os
import re
import shutil
import sys
from pathlib import Path

prompt = sys.stdin.read()
phase = os.environ["LANEHERD_PHASES"]
prepared = Path(__file__).parent
repairing = "failed with exit code" in prompt
for folder in [phase, f"{phase}-repaired"] if repairing else [phase]:
    if (prepared / folder).is_dir():
        shutil.copytree(prepared / folder, ".", dirs_exist_ok=True, copy_function=shutil.copyfile)

plan = Path(os.environ["LANEHERD_PLAN"])
lines, heading = plan.read_text("utf-8").split("\n"), None
for index, line in enumerate(lines):
    if found := re.match(r"## Phase (\d+)", line):
        heading = found[1]
    deferred = re.search(r"→ P(\d+)$", line)
    if (deferred[1] if deferred else heading) == phase:
        lines[index] = line.replace("- [ ]", "- [x]")
plan.write_text("\n".join(lines), "utf-8")
print(f"[scripted] {'Repaired' if repairing else 'Built'} phase {phase}.")
