"""Running the project's commands, in a lane's worktree or on a test merge."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...adapters.git.worktrees import OwnWorktree
from ...adapters.process.isolation import require_own_code
from ...core.checks.result import Check, check_of, red_of
from ...core.errors import Refusal
from ...core.hashes import short_hash
from ...journal.counted_tests import counted_by_test_merge, note_test_merge
from ...journal.db.conditions import under
from ..steps.call import Call
from ..steps.lane import Lane
from ..steps.programs import command
from ..steps.sandbox import confinement_in, explain_obstacles
from .acceptance import Stages, stages_for
from .checkout_pool import Loan, clean_checkout
from .command_slots import command_slot, free_slot, has_slot
from .dev_server import serving_meanwhile
from .flaky import deserves_another_run, report_flaky
from .machine_faults import require_a_sound_machine
from .passed import Trial
from .reruns import commands_to_rerun
from .staging import note_rewrites
from .tracked_changes import Run, differing, keep_to_the_tree

_RESULT = "/checks"
"""Ends the key of the memo with the result of a clean run."""

Around = Callable[[str, Run], Awaitable[Check]]


async def run_in_worktree(
    call: Call, worktree: OwnWorktree, commands: Mapping[str, str], purpose: str = "lane"
) -> tuple[Check, ...]:
    require_a_sound_machine(call, checks := await run_stages(call, worktree, [commands], purpose))
    return checks


async def run_stages(
    call: Call, worktree: OwnWorktree, stages: Sequence[Mapping[str, str]], purpose: str, port: int | None = None
) -> tuple[Check, ...]:
    """The first stage is the one that may install. With a `port`, the others have the dev server running there."""
    if not any(stages):
        return ()
    untracked = await worktree.untracked_work()
    before = call.remember(f"untracked/{purpose}", lambda _: untracked)
    if call.recall(f"edited/{purpose}") is None:
        call.note(f"edited/{purpose}", await worktree.rewrites.edited())
    await _require_own_code(call)
    async with command_slot(call):
        checks = await _run(call, purpose, stages, worktree.path, str(await worktree.git.resolve("HEAD")), port=port)
    await worktree.note_generated(before)
    # These two are there to rewrite files.
    if purpose not in ("format", "lock files"):
        await note_rewrites(call, worktree, call.recall(f"edited/{purpose}"), are_green=all(c.green for c in checks))
    _keep_red(call, checks)
    return checks


async def run_on_test_merge(lane: Lane, commit: str) -> tuple[Check, ...]:
    tree = str(await lane.checkout.git.resolve(f"{commit}^{{tree}}"))
    stages = await stages_for(lane, tree, await lane.foundation())
    if not (stages.checks or stages.acceptance):
        return ()
    checks = await run_with_a_second_try(lane, commit, tree, stages, lane.work.head or commit)
    if has_own_setting(lane) and not red_of(checks):
        # The queue has no step's `env` or `sandbox`, and takes the word of the run's own test merge that had them.
        as_queued = replace(lane, setting=replace(lane.setting, env={}, sandbox=True))
        trial = await Trial.of(as_queued, tree, stages.installs)
        trial.note(stages.checks | stages.acceptance, checks, is_shared=False)
    return checks


async def run_with_a_second_try(lane: Lane, commit: str, tree: str, stages: Stages, head: str) -> tuple[Check, ...]:
    """For a test merge. What is red is kept with the work, and what has passed is counted for the tree."""
    checks = await run_in_a_checkout(lane, commit, stages, head)
    if deserves_another_run(lane, red := red_of(checks)):
        # Not on what the first run has left, or what fails in every fresh clone could pass.
        report_flaky(lane, red, checks := await run_in_a_checkout(lane, commit, stages, head, "twice"))
    _keep_red(lane, checks)
    note_counts(lane, tree, checks)
    return checks


def note_counts(lane: Lane, tree: str, checks: Sequence[Check]) -> None:
    """How many tests a green test merge has passed."""
    if any(check.passed for check in checks) and not red_of(checks):
        with lane.write() as tx:
            note_test_merge(tx, lane.run.project, tree, checks)


def has_own_setting(call: Call) -> bool:
    """Whether its commands run otherwise than the queue's."""
    return bool(call.setting.env) or not call.setting.sandbox


async def passed_on(lane: Lane, commit: str) -> tuple[Check, ...]:
    """What the test merge has counted, if that commit has come from one."""
    tree = str(await lane.checkout.git.resolve(f"{commit}^{{tree}}"))
    with lane.read() as tx:
        return counted_by_test_merge(tx, lane.run.project, tree)


async def run_in_a_checkout(
    lane: Lane, commit: str, stages: Stages, head: str, reason: str = "", port: int | None = None
) -> tuple[Check, ...]:
    """A clean one, for the work at `head`. A command that has passed on that tree runs again only for a `reason`."""
    tree, wanted = str(await lane.checkout.git.resolve(f"{commit}^{{tree}}")), stages.checks | stages.acceptance
    trial = await Trial.of(lane, tree, stages.installs, reason)
    async with trial.alone(waits=not (was_under_way := has_slot(lane))):
        if was_under_way:
            # The result may be known by now. If not, it takes the same slot again at once.
            free_slot(lane)
        passed = trial.passed(wanted)
        if wanted and len(passed) == len(wanted):
            return tuple(passed[name] for name in wanted)
        left = ({name: line for name, line in stage.items() if name not in passed} for stage in stages[1:])
        checks = await _run_clean(lane, trial, commit, Stages(stages.installs, *left), head, port)
        if passed and red_of(checks):
            # It may need what a command before it builds.
            passed, checks = {}, await _run_clean(lane, trial, commit, stages, head, port)
        if red_of(checks):
            return checks
        trial.note(wanted, checks)
    passed |= {check.name: check for check in checks}
    return tuple(passed[name] for name in wanted)


async def _run_clean(
    lane: Lane, trial: Trial, commit: str, stages: Stages, head: str, port: int | None
) -> tuple[Check, ...]:
    """A step that is entered again finds its result, a red one too."""
    id = short_hash(repr((trial.id, stages)))
    while (result := lane.recall(id + _RESULT)) is None:
        async with clean_checkout(lane, id, trial, commit, [*stages.installs.values()]) as loan:
            await _require_own_code(lane)
            scratch = loan.checkout.worktree
            if (from_the_start := lane.recall(memo := f"{loan.key}/differing")) is None:
                lane.note(memo, from_the_start := await differing(scratch, loan.commit))
            around = partial(keep_to_the_tree, lane, scratch, loan.commit, from_the_start, stages.installs)
            run = partial(_run, lane, loan.key, cwd=scratch.path, head=head, around=around, port=port)
            # An install is no check, unless it fails.
            checks = red_of(await run([stages.installs]))
            if await loan.checkout.note_install(is_green=not checks):
                checks = checks or await run([{}, stages.checks, stages.acceptance])
                lane.note(id + _RESULT, [check.model_dump(mode="json") for check in checks])
    return tuple(map(Check.model_validate, result))


def forget_failures(lane: Lane) -> None:
    """So that this step runs the commands anew on a tree that it meets again. What has passed is kept elsewhere."""
    with lane.write() as tx:
        for id, key in tx.memos.values("id key", run=lane.run.id, key=under(lane.key)):
            if key.endswith(_RESULT):
                tx.memos.delete(id=id)


async def install_in(lane: Lane, loan: Loan, installs: Mapping[str, str]) -> Sequence[Check] | None:
    """What has failed. None if the checkout has to be lent anew, without the dependencies that it has kept."""
    await _require_own_code(lane)
    red = red_of(await _run(lane, loan.key, [installs], loan.checkout.worktree.path, loan.commit))
    return red if await loan.checkout.note_install(is_green=not red) else None


def _keep_red(call: Call, checks: Sequence[Check]) -> None:
    if isinstance(call, Lane):
        with call.write() as tx:
            tx.works.update(call.run.work, red=tuple(red_of(checks)))


async def _require_own_code(call: Call) -> None:
    try:
        await asyncio.to_thread(require_own_code, call.checkout.root, call.checkout.env, call.config.commands.install)
    except Refusal as refusal:
        raise call.park(f"{refusal.cause}; {refusal.next}") from None


async def _run(
    call: Call,
    purpose: str,
    stages: Sequence[Mapping[str, str]],
    cwd: Path,
    head: str,
    around: Around | None = None,
    port: int | None = None,
) -> tuple[Check, ...]:
    """A stage runs only if those before it are green. The first is the one that may install."""

    async def run(purpose: str, name: str, line: str) -> Check:
        key = f"{purpose}/{short_hash(name + line)}"
        once = partial(_check, call, name, line, cwd, installs=stages[0].get(name) == line)
        check = await (around(key, once) if around else once(key))
        return check if check.green else check.model_copy(update={"commit": head})

    checks: list[Check] = []
    for number, commands in enumerate(stages):
        async with serving_meanwhile(call, cwd, port if number and commands else None):
            ran = {name: await run(purpose, name, line) for name, line in commands.items()}
            for name in commands_to_rerun(call, f"{purpose}/{number}", head, red_of([*ran.values()])):
                ran[name] = await run(f"{purpose}/again", name, commands[name])
        checks += ran.values()
        if red_of(checks):
            break
    return tuple(checks)


async def _check(call: Call, name: str, line: str, cwd: Path, key: str, *, installs: bool) -> Check:
    limit, argv = call.config.lanes.command_timeout, ["sh", "-c", f"exec 2>&1\n{line}"]
    child, ended = await command(call, key, argv, cwd, limit, installs=installs)
    output = child.stdout() + child.stderr()
    # An agent can use a path from the root, whichever checkout the command has run in.
    shown = output.replace(f"file://{cwd}/", "").replace(f"{cwd}/", "")
    check = check_of(name, line, ended.code, ended.seconds, shown, limit if ended.timed_out else None)
    if check.green or not (confinement := confinement_in(call, cwd)):
        return check
    obstacles = explain_obstacles(call, replace(confinement, installs=installs), output)
    return check.model_copy(update={"output": check.output + obstacles})
