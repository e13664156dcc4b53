"""CONTRIBUTING.md, followed in a copy of the source."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent


def test_its_examples_work(tmp_path):
    """A block goes into the file that the text has named last before a colon."""
    copy = shutil.copytree(ROOT, tmp_path / "laneherd", ignore=shutil.ignore_patterns(".*", "build", "*.egg-info"))
    text, commands, file = (ROOT / "CONTRIBUTING.md").read_text("utf-8"), [], None
    for name, kind, block in re.findall(r"(?:`([\w/.]+)`:\n\n)?```(\w+)\n(.*?)```", text, re.DOTALL):
        file = copy / name if name else file
        if kind == "sh":
            commands.append(block)
        elif kind == "diff":
            lines = block.splitlines(keepends=True)
            old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
            assert file.read_text("utf-8").count(old) == 1, f"{file.name} has changed: {old}"
            file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")
        else:
            with file.open("a", encoding="utf-8") as end:
                end.write(block)
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    env |= {"PYTHONPATH": str(tmp_path), "PATH": f"{Path(sys.executable).parent}:{env['PATH']}"}
    done = subprocess.run(["sh", "-ec", "".join(commands)], cwd=copy, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(re.findall(r"\d+ passed", done.stdout)) == 4
    assert "## number.draw" in (copy / "docs/steps.md").read_text("utf-8")
