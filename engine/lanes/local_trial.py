"""For `laneherd check`: runs the base's version of changed tests on the caller's code, in a checkout of its own."""

import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from ...adapters.git.changes import Changes
from ...adapters.git.worktrees import OwnWorktree
from ...adapters.process.foreground import run_check
from ...adapters.process.isolation import environment_in
from ...adapters.project.checkout import Checkout
from ...adapters.project.manifests import tree_in
from ...adapters.project.yardstick import tree_with_base_versions
from ...core.checks.commands import for_a_lane
from ...core.checks.result import Check
from ...core.config.model import Config
from ...core.errors import Refusal
from ...core.text import one_line
from ...core.yardstick.assessment import Assessment
from ...core.yardstick.trial import commands_for


async def try_base_versions_locally(
    checkout: Checkout, config: Config, changes: Changes, assessment: Assessment
) -> list[Check]:
    """The caller's files and index stay as they are."""
    git = changes.git
    tree = await tree_with_base_versions(git, changes.fork, await _tree_of(changes), assessment.restored)
    installs, checks = for_a_lane(
        config, await tree_in(git, tree, changes.fork, config.check.packages.exclude), changes.paths
    )
    if not (checks := commands_for(assessment, checks)):
        return []
    with TemporaryDirectory(prefix="laneherd-check-") as directory:
        # A folder of its own, since a teardown may go by its name.
        path = Path(directory).resolve() / Path(directory).name
        scratch = OwnWorktree(git, path)
        env = environment_in(
            path, git.cwd, environment_in(git.cwd, checkout.root, checkout.env, config.lanes.env), config.lanes.env
        )
        try:
            await scratch.create(await git.commit_tree(tree, [changes.fork], "Put the base's tests back"))
            await scratch.furnish(config.lanes.copied)
            return _run(config, config.commands.named("install") | installs, checks, path, env)
        finally:
            if scratch.exists and config.commands.teardown:
                run_check("teardown", config.commands.teardown, path, env, config.lanes.command_timeout)
            await scratch.discard()


def _run(
    config: Config, installs: Mapping[str, str], checks: Mapping[str, str], path: Path, env: Mapping[str, str]
) -> list[Check]:
    limit = config.lanes.command_timeout
    for name, line in installs.items():
        if not (installed := run_check(name, line, path, env, limit)).green:
            cause = f"the base's tests could not be tried, since {installed}: {one_line(installed.output[-300:], 300)}"
            raise Refusal(cause, "correct commands.install, or leave the tests out with --fast")
    return [run_check(name, line, path, env, limit) for name, line in checks.items()]


async def _tree_of(changes: Changes) -> str:
    """Of the working directory as it is."""
    update, paths = ("--add", "--remove", "--replace", "-z", "--stdin"), b"\0".join(map(os.fsencode, changes.paths))
    return await changes.git.edited_tree(changes.fork, update, input=paths)
