"""What the sandbox adds to a child, from before its policy is worked out until its end is known.

The child runs `true` in a worktree, for a user who has five stores of credentials to hide. Each figure is the median of
200, with the ways taking turns. Each further hidden path is a mount, which adds a quarter of a millisecond; so is each
listening socket before Linux 7.1. A list of hosts starts a proxy for the child.
"""

import asyncio
import statistics
import tempfile
import time
from itertools import count
from pathlib import Path

from laneherd.adapters.process.children import Child, Launch
from laneherd.adapters.sandbox.confinement import Confinement
from laneherd.adapters.sandbox.probe import Unavailable, working_sandbox
from laneherd.adapters.system.home import Home
from laneherd.core.config.sandbox_section import SandboxSettings
from support.project import Project, clean_environment
from support.trespass import STORES

ROUNDS = 200
TARGET_MS = 30
WAYS = {"no sandbox": None, "the defaults": {}, "a list of hosts": {"network": ["a.example"]}}


async def measure(directory):
    project, home = Project(directory, clean_environment(directory / "user")), Home(directory / "state")
    project.write(dict.fromkeys((*STORES, ".cache/kept"), ""), directory / "user")
    project.git("worktree", "add", "--quiet", worktree := home.path / "worktrees/lane")
    sandbox, names, times = working_sandbox(project.env), count(), {way: [] for way in WAYS}
    assert not isinstance(sandbox, Unavailable), sandbox
    for _ in range(ROUNDS):
        for way, settings in WAYS.items():
            began, launch = time.perf_counter(), Launch(["true"], worktree, project.env)
            if settings is not None:
                rules = SandboxSettings(**settings)
                launch = Confinement(sandbox, rules, worktree, project.root, project.env, home, "p").around(launch)
            (child := Child(home.path / f"children/{next(names)}")).start(launch)
            assert (await child.wait()).code == 0, child.stderr()
            times[way].append((time.perf_counter() - began) * 1000)
    return {way: statistics.median(each) for way, each in times.items()}


def main():
    with tempfile.TemporaryDirectory() as directory:
        took = asyncio.run(measure(Path(directory).resolve()))
    print(f"A child that runs true, median of {ROUNDS}; the defaults may add {TARGET_MS} ms")
    for way, milliseconds in took.items():
        print(f"{way:16} {milliseconds:5.1f} ms, {milliseconds - took['no sandbox']:+.1f} ms")


if __name__ == "__main__":
    main()
