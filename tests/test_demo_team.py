import shutil
import subprocess
import sys
from pathlib import Path


def test_a_team_that_is_not_set_up_says_so_and_leaves_your_origin_alone(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "recipes/demo/team", tmp_path / "team")

    def run(*argv):
        return subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, timeout=60)

    run("git", "init")
    run("git", "remote", "add", "origin", "../yours")
    assert "not set up" in run(sys.executable, "team/team.py", "ci").stderr
    assert run(sys.executable, "team/team.py", "down").returncode == 0
    assert run("git", "remote").stdout == "origin\n"
