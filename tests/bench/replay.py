"""How many of a project's last commits would have asked, had a lane made them.

PYTHONPATH=tests python -m bench.replay CLONE --test COMMAND [--install COMMAND] [--commits 100]

It runs that project's code as you. Without --test, no base's tests are tried.
"""

import argparse
import asyncio
import os
import subprocess
import time
from collections import Counter
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from laneherd.adapters.git.changes import Changes
from laneherd.adapters.git.runner import Git
from laneherd.adapters.process.foreground import run_check
from laneherd.adapters.project.never_committed import never_committed
from laneherd.adapters.project.yardstick import assess_changes, tree_with_base_versions
from laneherd.core.checks.rules import located
from laneherd.core.config.model import Config
from laneherd.core.yardstick.trial import all_flags


async def run_on(git, tree, options):
    await git.run("read-tree", "--reset", "-u", tree)
    if options.install:
        subprocess.run(options.install, shell=True, cwd=git.cwd, check=True, capture_output=True)
    return run_check("test", options.test, git.cwd, os.environ, 900)


async def replay(git, options):
    config, tally, seconds = Config.model_validate({"commands": {"test": options.test}}), Counter(), []
    log = await git.text("log", "--no-merges", f"-{options.commits}", "--format=%H %P|%s")
    for ids, _, subject in (line.partition("|") for line in log.splitlines()):
        head, fork = ids.split()[:2]
        began, changes = time.perf_counter(), await Changes.committed(git, fork, head, await git.changed(fork, head))
        refused = (await never_committed(changes, changes.paths, ())).faults
        assessment, own, tried = await assess_changes(config, changes), [], []
        seconds.append(time.perf_counter() - began)
        tally["cost a further run"] += bool(assessment.restored)
        if assessment.restored and options.test:
            own = [await run_on(git, head, options)]
            if own[0].green:
                tried = [
                    await run_on(git, await tree_with_base_versions(git, fork, head, assessment.restored), options)
                ]
            tally["fail their own tests here, so the base's were not tried"] += not tried
        flags = [flag for flag in all_flags(assessment, own, tried) if flag.asks]
        tally.update({flag.kind for flag in flags})
        tally["would have asked"] += bool(flags)
        tally["would have gone back as never committed"] += bool(refused)
        for line in [*map(str, flags), *map(located, refused)]:
            print(f"{head[:8]} {subject[:50]:50} {line[:200]}", flush=True)
    print(f"\nOf {len(seconds)} commits:", *(f"{count:4} {what}" for what, count in tally.items()), sep="\n")
    print(f"Reading a commit took {median(seconds):.2f} s at the median, and {max(seconds):.2f} s at most.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--test")
    parser.add_argument("--install")
    parser.add_argument("--commits", type=int, default=100)
    given = parser.parse_args()
    with TemporaryDirectory() as directory:
        subprocess.run(["git", "clone", "--quiet", "--shared", given.clone, directory], check=True)
        asyncio.run(replay(Git(Path(directory), os.environ), given))
