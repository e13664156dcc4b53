import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from support.engine import Engine

ROOT = Path(__file__).parents[2]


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


def test_installed_from_a_git_url_or_a_wheel_the_demo_merges_everything(installation, tmp_path, user_environment):
    pip, source = installation / "venv/bin/pip", installation / "source"
    run(pip, "install", "--quiet", "--no-compile", "--constraint", ROOT / "constraints.txt", f"git+file://{source}")
    run(pip, "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, source)
    [site] = installation.glob("venv/lib/*/site-packages")
    installed = {
        str(file.relative_to(site)): file.read_bytes() for file in site.glob("laneherd/**/*") if file.is_file()
    }
    with ZipFile(*tmp_path.glob("*.whl")) as wheel:
        assert {name: wheel.read(name) for name in wheel.namelist() if name.startswith("laneherd/")} == installed
    engine, program = Engine.seeded(tmp_path / "state", user_environment), installation / "venv/bin/laneherd"
    try:
        board = engine.json("demo", "--yes", "--dir", tmp_path / "demo", program=program)
    finally:
        engine.run("down", program=program)
    assert (board["state"], board["merged"]) == ("done", 4)
    assert "[ ]" not in run("git", "show", "main:docs/plans/readability.md", cwd=tmp_path / "demo")
    assert len(run("git", "worktree", "list", cwd=tmp_path / "demo").splitlines()) == 1
