"""Stores what this version of laneherd leaves on disk while it waits, for every later version to finish.

Run it once for each version of the journal that is released, and never again:

    PYTHONPATH=tests .venv/bin/python -P tests/journal/stored/make.py
"""

import asyncio
import json
import socket
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from support.driver import Driver
from support.project import Project, clean_environment, plan_text

AGENT = """
cat > /dev/null
echo "$LANEHERD_PHASES" >> "bed$LANEHERD_PHASES.txt"
sed "s/\\[ \\] Dig bed $LANEHERD_PHASES/[x] Dig bed $LANEHERD_PHASES/" PLAN.md > ticked && mv ticked PLAN.md
echo Dug.
"""
PIPELINE = """
    steps:
      - {id: first, run: echo first >> log; echo tulips}
      - {uses: ask.approval, with: {text: Plant them?}}
      - run: echo "$WHAT" >> log
        env: {WHAT: "${{ steps.first.stdout }}"}
    finally:
      - run: echo closed >> log
    """


async def leave_waiting(stage):
    """A lane at the merge approval of the first of two phases, and a pipeline at an approval between two commands."""
    project = Project(stage, clean_environment(stage / "user"))
    project.commit({"PLAN.md": plan_text(2, "1 | | bed1.txt |\n2 | 1 | bed2.txt |"), ".gitignore": ".laneherd/\nlog\n"})
    project.configure(approval="merge", profile={"command": ["sh", "-c", AGENT]})
    herd = Driver(project, stage / "home")
    await herd.start()
    await herd.launch(PIPELINE)
    assert [request.topic for request in herd.inbox] == ["merge", "pipeline"], herd.inbox
    herd.journal.close()
    return project


def anonymous(file):
    """A child's `started` names its host, and a pid that is to be nobody's on the machine of a test."""
    if file.name != "started":
        return file.read_text()
    _, *times, _ = file.read_text().split()
    return " ".join([str(2**22 + 1), *times, "@HOST@"])


async def main():
    with TemporaryDirectory() as directory:
        stage = Path(directory).resolve()
        project = await leave_waiting(stage)
        with closing(sqlite3.connect(stage / "home/journal/journal.db")) as journal:
            [(version,)] = journal.execute("SELECT version_num FROM alembic_version")
            dump = "\n".join(journal.iterdump()) + "\n"
        patterns = (
            "garden/.laneherd/**/*",
            "garden/.git/laneherd-id",
            "garden/log",
            "home/agents/**/*",
            "home/children/**/*",
        )
        files = sorted(file for pattern in patterns for file in stage.glob(pattern) if file.is_file())
        around = {
            "history": subprocess.check_output(
                ["git", "fast-export", "--all"], cwd=project.root, env=project.env, text=True
            ),
            "worktrees": {str(path): project.git("branch", "--show-current", cwd=path) for path in project.worktrees()},
            "files": {str(file): anonymous(file) for file in files},
        }
    for name, text in {f"v{version}.sql": dump, f"v{version}.json": json.dumps(around, indent=1) + "\n"}.items():
        text = text.replace(str(stage), "@STAGE@").replace(f"'{socket.gethostname()}'", "'@HOST@'")
        Path(__file__).with_name(name).write_text(text)


asyncio.run(main())
