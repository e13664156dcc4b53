import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.guide import GUIDES, Reader

ROOT = Path(__file__).parents[2]
# One worker installs for all.
pytestmark = pytest.mark.xdist_group("install")


def run(*argv, **how):
    subprocess.run(argv, check=True, **how)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository with the files of this checkout as they are now."""
    source = tmp_path_factory.mktemp("source")
    run("git", "init", "--quiet", source)
    git = ["git", f"--git-dir={source}/.git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    run(*git, f"--work-tree={ROOT}", "add", "--all")
    run(*git, "commit", "--quiet", "--no-gpg-sign", "--message=Source", cwd=source)
    run(*git, "reset", "--quiet", "--hard", cwd=source)
    return source


@pytest.fixture(scope="module", params=["wheel", "git URL"])
def program(request, source, tmp_path_factory):
    place = tmp_path_factory.mktemp("install")
    run(sys.executable, "-m", "venv", place / "venv")
    pip, package = place / "venv/bin/pip", f"git+file://{source}"
    if request.param == "wheel":
        run(pip, "wheel", "--quiet", "--no-deps", "--wheel-dir", place, source)
        [package] = place.glob("*.whl")
    run(pip, "install", "--quiet", "--constraint", ROOT / "constraints.txt", package)
    return place / "venv/bin/laneherd"


@pytest.mark.parametrize("guide", GUIDES, ids=lambda guide: guide.stem)
def test_once_installed_a_guide_works_in_an_empty_home(program, guide, tmp_path):
    Reader(tmp_path, program, os.environ["LANEHERD_TEST_GITEA"]).follow(guide.read_text("utf-8"))
