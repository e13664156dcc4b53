"""The repository that `laneherd demo` works on."""

import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import yaml

from ...adapters.git.runner import Git
from ...adapters.project.files import RECIPES
from ...core.errors import Refusal

BOARD = "docs/plans/board-demo/board.md"


async def create_demo(directory: Path | None, agent: str) -> Path:
    root = (directory or Path(tempfile.mkdtemp(prefix="laneherd-demo-"), "readability")).resolve()
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise Refusal(f"{root} is not an empty directory", "choose another with --dir")
    _copy("repository", root)
    _copy("team", root / "team")
    profile: dict[str, object] = {"kind": agent}
    if agent == "command":
        _copy("scripted_agent", root / "scripted_agent")
        profile["command"] = [sys.executable, "scripted_agent/agent.py"]
    name = "scripted" if agent == "command" else agent
    # Everything is spelled out, so that the user's own config changes nothing.
    config = {
        "base_branch": "main",
        "commands": {
            "install": None,
            "lint": None,
            "typecheck": None,
            "test": f"{shlex.quote(sys.executable)} -m unittest",
        },
        "approval": "merge",
        "agents": {"default": name, "profiles": {name: profile}},
    }
    (root / ".laneherd").mkdir()
    (root / ".laneherd/config.yaml").write_text(yaml.safe_dump(config, sort_keys=False), "utf-8")
    (root / ".gitignore").write_text("__pycache__/\n")
    git = Git(root, os.environ)
    await git.require_version()
    await git.run("init", "--quiet", "--initial-branch=main")
    await git.run("config", "commit.gpgSign", "false")
    await git.run("add", "--all", "--force")
    await (await git.as_author()).run("commit", "--quiet", "--no-verify", "--message=Plan a readability report")
    return root


def _copy(name: str, target: Path) -> None:
    """Contents only: the installed files may be read-only."""
    source = RECIPES / "demo" / name
    for file in source.rglob("*"):
        if file.is_file() and "__pycache__" not in file.parts:
            (target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target / file.relative_to(source))
