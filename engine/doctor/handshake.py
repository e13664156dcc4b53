"""Tries an agent that laneherd knows only by its protocol, with the environment and the sandbox of a lane."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from ...adapters.agents.protocol import Probe
from ...adapters.git.runner import Git
from ...adapters.process.trial_run import try_program
from ...adapters.project.checkout import Checkout
from ...core.agents.profile import Profile
from ...core.config.model import Config
from ...core.setup.findings import Finding, error, ok, warning
from ...core.text import one_line
from .lane_setting import lane_setting, missing_secret

_LIMIT = 100


async def handshake(checkout: Checkout, config: Config, topic: str, profile: Profile, probe: Probe) -> Finding:
    if missing := missing_secret(checkout, config):
        return warning(topic, f"it was not tried, since lanes.env needs {missing}", f"export {missing}")
    with TemporaryDirectory(prefix="laneherd-doctor-") as scratch:
        worktree = await _empty_worktree(Path(scratch).resolve(), checkout)
        lane = lane_setting(checkout, config, worktree)
        confinement = lane.confinement
        # The checkout stands in for the worktree in which a relative command is found.
        argv, confine = probe(profile, worktree, confinement is not None), confinement and confinement.around
        tried = await try_program(argv, checkout.root, lane.inherited | lane.own, _LIMIT, lane.masked, confine)
    if not tried.fault:
        return ok(topic, one_line(tried.output))
    obstacles = confinement.obstacles_in(tried.output) if confinement else []
    fix = "log in to it, or pass its key on with lanes.env" if tried.code == os.EX_NOPERM else "correct its profile"
    text = tried.fault if tried.timed_out else tried.output
    return error(topic, one_line(text, 1500), obstacles[0] if obstacles else fix)


async def _empty_worktree(scratch: Path, checkout: Checkout) -> Path:
    """Of a repository of its own, so that the user's is not changed."""
    git, worktree = Git(scratch, checkout.env), scratch / "lane"
    await git.run("init", "--quiet", "--template=", "main")
    git, who = git.at(scratch / "main"), ("-c", "user.name=laneherd", "-c", "user.email=laneherd@localhost")
    commit = await git.text(*who, "commit-tree", "--no-gpg-sign", "-m", "Start", await git.text("write-tree"))
    await git.run("-c", f"core.hooksPath={os.devnull}", "worktree", "add", "--detach", str(worktree), commit)
    return worktree
