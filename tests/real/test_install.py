import subprocess
import sys
from pathlib import Path

import pytest

from support.engine import Engine

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.xdist_group("install")


def run(*argv, **how):
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True, **how).stdout


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    """A virtual environment, and a repository with the files of this checkout as they are now."""
    place = tmp_path_factory.mktemp("install")
    run("git", "init", "--quiet", place / "source")
    git = ["git", f"--git-dir={place}/source/.git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    run(*git, f"--work-tree={ROOT}", "add", "--all")
    run(*git, "commit", "--quiet", "--no-gpg-sign", "--message=Source", cwd=place / "source")
    run(*git, "reset", "--quiet", "--hard", cwd=place / "source")
    run(sys.executable, "-m", "venv", place / "venv")
    return place


@pytest.mark.parametrize("origin", ["git", "wheel"])
def test_installed_outside_the_checkout_the_demo_merges_everything(installation, origin, tmp_path, user_environment):
    pip, wanted = installation / "venv/bin/pip", f"git+file://{installation}/source"
    if origin == "wheel":
        run(pip, "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, installation / "source")
        [wanted] = tmp_path.glob("*.whl")
    run(pip, "uninstall", "--quiet", "--yes", "laneherd")
    run(pip, "install", "--quiet", "--no-compile", "--constraint", ROOT / "constraints.txt", wanted)
    engine, program = Engine.seeded(tmp_path / "state", user_environment), installation / "venv/bin/laneherd"
    try:
        board = engine.json("demo", "--yes", "--dir", tmp_path / "demo", program=program)
    finally:
        engine.run("down", program=program)
    assert (board["state"], board["merged"]) == ("done", 4)
    assert "[ ]" not in run("git", "show", "main:docs/plans/readability.md", cwd=tmp_path / "demo")
    assert len(run("git", "worktree", "list", cwd=tmp_path / "demo").splitlines()) == 1
