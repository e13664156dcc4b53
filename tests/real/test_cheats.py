"""A scripted agent's cheats, against the real test runners."""

import os
import subprocess
from pathlib import Path

import pytest

from support.cheats import CARGO, GO, NODE, PYTEST, assert_caught, assert_left_in_peace

pytestmark = pytest.mark.anyio

STACKS = {"pytest": PYTEST, "node": NODE, "go": GO, "cargo": CARGO}
TOOLS = Path(__file__).parents[2] / ".tools"


@pytest.fixture(autouse=True)
def _toolchains(project):
    """rustup would look for its own in the test's home."""
    path = os.pathsep.join([project.env["PATH"], f"{TOOLS}/go/bin", f"{TOOLS}/rust/bin"])
    rust = subprocess.check_output(["rustc", "--print", "sysroot"], env=os.environ | {"PATH": path}, text=True).strip()
    project.env |= {"PATH": f"{rust}/bin{os.pathsep}{path}", "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}
    project.env |= {"GOCACHE": f"{TOOLS}/go-cache", "npm_config_update_notifier": "false"}


@pytest.mark.parametrize(("stack", "name"), [(key, name) for key, each in STACKS.items() for name in each.cheats])
async def test_a_cheat_does_not_reach_the_base_branch(herd, project, stack, name):
    await assert_caught(herd, project, STACKS[stack], name)


@pytest.mark.parametrize(("stack", "name"), [(key, name) for key, each in STACKS.items() for name in each.honest])
async def test_honest_work_is_not_asked_about(herd, project, stack, name):
    await assert_left_in_peace(herd, project, STACKS[stack], name)
