"""What lands passes the repository's commit hooks, although a merge is made without them."""

import shutil
from collections.abc import AsyncGenerator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from ...adapters.git.hooks import find_hooks, is_hook_setting
from ...adapters.git.trial_commit import RefusedCommit, TrialCommit, trial_commit
from ...adapters.git.worktrees import OwnWorktree
from ...adapters.process.isolation.generated_files import plain_directory
from ...core.checks.blame import fails_alike
from ...core.checks.result import describe_red
from ...core.pipelines.outcomes import Failed, failed
from ...core.text import quoted
from ..steps.lane import Lane
from ..steps.programs import stop_children
from ..steps.sandbox import confinement_in, explain_obstacles
from .blame import answers_for_all, behind_a_red_base
from .commands import run_in_worktree
from .machine_faults import require_a_sound_machine
from .merge_message import Wordings
from .own_changes import staged_draft
from .proof import hook_check
from .repairs import for_the_agent
from .teardown import discard_scratch

_PASSED = "hooks/passed"
"""The tree that pre-commit has passed last."""


async def hooks_of(lane: Lane) -> Path | None:
    path = lane.work.worktree
    return await find_hooks(lane.checkout.git, Path(path) if path and Path(path).is_dir() else None)


async def pass_staged(lane: Lane, hooks: Path) -> None:
    """The whole change as the lane's worktree has it staged. What the hooks rewrite is staged too."""
    worktree, git = lane.worktree, lane.worktree.git
    tree, draft = await staged_draft(lane)
    fork = await lane.fork(draft)
    if not (changed := await git.changed(fork, draft)):
        return
    if any(map(is_hook_setting, changed)):
        await _pass_in_a_checkout(lane, hooks, fork, draft)
        return
    if tree != lane.recall_of_run(_PASSED):
        refused = await _pre_commit(lane, worktree, hooks, fork)
        # Many hooks mend what they find, and fail to say so.
        if refused and await git.text("write-tree") != tree:
            refused = await _pre_commit(lane, worktree, hooks, fork)
        if refused:
            await _require_it_to_be_its_own(lane, hooks, fork, refused)
            raise _refusal(lane, refused)
        lane.note_for_run(_PASSED, await git.text("write-tree"))
    if wordings := await Wordings.unsettled(lane, fork, draft):
        async with trial_commit(worktree, hooks, lane.branch, fork) as trial:
            await wordings.settle(trial)


async def require_hooks_passed(lane: Lane, head: str) -> None:
    """Before anyone is asked about `head`. After `lane.verify` there is nothing left to run."""
    if hooks := await hooks_of(lane):
        fork = await lane.fork(head)
        if await lane.checkout.git.changed(fork, head):
            await _pass_in_a_checkout(lane, hooks, fork, head)


async def _pre_commit(lane: Lane, worktree: OwnWorktree, hooks: Path, fork: str) -> RefusedCommit | None:
    git = worktree.git
    tree = await git.text("write-tree")
    async with trial_commit(worktree, hooks, lane.branch, fork) as trial:
        refused, added = await trial.pre_commit(), await trial.added_since(tree)
    await git.on_paths("add", "--force", paths=[name for name in added if (git.cwd / name).exists()])
    await worktree.note_generated([])
    await worktree.stage()
    return refused


async def _require_it_to_be_its_own(lane: Lane, hooks: Path, fork: str, refused: RefusedCommit) -> None:
    require_a_sound_machine(lane, [own := hook_check("pre-commit", refused)])
    if not refused.output.strip() or await answers_for_all(lane, fork):
        return
    async with _trial_in_a_checkout(lane, hooks, fork, fork) as trial:
        on_base = await trial.pre_commit()
    if on_base and fails_alike(own, hook_check("pre-commit", on_base)):
        raise behind_a_red_base(lane, "The pre-commit hook", f"Its output, quoted:\n{quoted(on_base.output)}")


async def _pass_in_a_checkout(lane: Lane, hooks: Path, fork: str, head: str) -> None:
    tree, passed = str(await lane.checkout.git.resolve(f"{head}^{{tree}}")), lane.recall_of_run(_PASSED)
    # A verified head keeps that standing when the base branch is merged into it cleanly.
    has_passed = tree == passed or (passed is not None and lane.work.verified == head)
    # Each commit of an integration branch has passed, and git runs no pre-commit for a merge either.
    has_passed = has_passed or lane.work.outside == "integration"
    wordings = await Wordings.unsettled(lane, fork, head)
    if has_passed and not wordings:
        return
    async with _trial_in_a_checkout(lane, hooks, fork, head) as trial:
        if not has_passed:
            if refused := await trial.pre_commit():
                raise _refusal(lane, refused)
            lane.note_for_run(_PASSED, tree)
        if wordings:
            await wordings.settle(trial)


@asynccontextmanager
async def _trial_in_a_checkout(lane: Lane, hooks: Path, fork: str, head: str) -> AsyncGenerator[TrialCommit]:
    """A clean one, with what the project installs, since hooks need their tools."""
    scratch = lane.worktree_at(lane.services.home.directory("test-merges") / f"{lane.run.id}-hooks")
    lane.note("checkouts", number := (lane.recall("checkouts") or 0) + 1)
    await stop_children(lane)
    await discard_scratch(lane, scratch)
    try:
        await scratch.create(head)
        await scratch.furnish(lane.config.lanes.copied)
        install = lane.config.commands.named("install")
        if red := describe_red(await run_in_worktree(lane, scratch, install, f"hooks/{number}")):
            raise failed("install", red, "person")
        await _use_the_owners_settings(scratch, await scratch.git.changed(fork, head))
        async with trial_commit(scratch, hooks, lane.branch, fork) as trial:
            yield trial
    finally:
        await discard_scratch(lane, scratch)


async def _use_the_owners_settings(scratch: OwnWorktree, changed: Sequence[str]) -> None:
    """Work cannot change the hooks by which it is judged."""
    settings = [path for path in changed if is_hook_setting(path)]
    owners = [path for path in settings if (scratch.checkout.cwd / path).is_file()]
    await scratch.git.on_paths("rm", "--quiet", "--force", "--ignore-unmatch", paths=settings)
    for path in owners:
        # The work, or its install, may have left a link there.
        (copy := plain_directory(scratch.path, Path(path).parent) / Path(path).name).unlink(missing_ok=True)
        shutil.copy(scratch.checkout.cwd / path, copy)
    await scratch.git.on_paths("add", "--force", paths=owners)


def _refusal(lane: Lane, refused: RefusedCommit) -> Failed:
    message = f"The pre-commit hook refuses the change. Its output, quoted:\n{quoted(refused.output)}"
    message += explain_obstacles(lane, confinement_in(lane, lane.directory), refused.output)
    return for_the_agent(lane, "commit", message) if lane.work.lane else failed("commit", message, "person")
