"""Running the project's commands, in a lane's worktree or on a test merge."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from ..adapters.checking import tree_at
from ..adapters.git import Git
from ..adapters.home import Home
from ..adapters.worktrees import OwnWorktree
from ..core.check_commands import depends_on_paths, for_a_lane
from ..core.checks import Check, check_of
from ..core.hashes import short_hash
from ..journal import leases
from ..journal.records import GreenRecord
from .acceptance import acceptance_for
from .call import Call
from .lane import Lane
from .programs import command, stop_children
from .reruns import commands_to_rerun


async def run_in_worktree(
    call: Call, worktree: OwnWorktree, commands: Mapping[str, str], purpose: str = "lane"
) -> tuple[Check, ...]:
    return await _run_stages(call, worktree, [commands], purpose)


async def run_on_changes(lane: Lane, changed: Sequence[str]) -> tuple[Check, ...]:
    """In its worktree: the root's commands, and what the changed paths call for."""
    tree = tree_at(lane.worktree.path, lane.config.check)
    installs, commands = for_a_lane(lane.config, tree, changed)
    return _without(installs, await _run_stages(lane, lane.worktree, [installs, commands], "lane"))


async def _run_stages(
    call: Call, worktree: OwnWorktree, stages: Sequence[Mapping[str, str]], purpose: str
) -> tuple[Check, ...]:
    if not (stages := [stage for stage in stages if stage]):
        return ()
    untracked = await worktree.untracked_work()
    before = call.remember(f"untracked/{purpose}", lambda _: untracked)
    checks = await _run(call, purpose, stages, worktree.path, str(await worktree.git.resolve("HEAD")))
    await worktree.note_generated(before)
    _keep_red(call, checks)
    return checks


async def run_on_test_merge(lane: Lane, commit: str) -> tuple[Check, ...]:
    """In a clean checkout of `commit`. A tree that has passed the same commands is not checked again."""
    config, commands, git = lane.config, lane.config.commands, lane.checkout.git
    if lane.work.is_plan:
        return ()
    acceptance = await acceptance_for(lane)
    by_path = depends_on_paths(config.check)
    if not (commands.checks or acceptance or by_path):
        return ()
    tree = await git.resolve(f"{commit}^{{tree}}")
    settings = (commands.install, commands.checks, acceptance, config.lanes.env, *[config.check] * by_path)
    id = short_hash(repr((lane.run.id, tree, *settings)))
    with lane.read() as tx:
        green = tx.greens.find(id=id)
    if green:
        _keep_red(lane, green.checks)
        return green.checks
    scratch = lane.worktree_at(_scratch(lane.services.home, lane.run.id))
    if not (lane.recall(f"{id}/checked-out") and scratch.exists):
        # Those that still run test a merge with a base that has moved on while the engine was down.
        await stop_children(lane)
        await discard_test_merge(lane.services.home, git, lane.run.id)
        await scratch.create(commit)
        await scratch.furnish(lane.config.lanes.copied)
        lane.remember(f"{id}/checked-out", lambda _: True)
    changed = await lane.changed(lane.work.head or commit) if by_path else []
    installs, wanted = for_a_lane(config, tree_at(scratch.path, config.check), changed)
    installs = commands.named("install") | installs
    stages = [installs, wanted, acceptance] if wanted or acceptance else []
    checks = _without(installs, await _run(lane, id, stages, scratch.path, lane.work.head or commit))
    await discard_test_merge(lane.services.home, git, lane.run.id)
    _keep_red(lane, checks)
    if all(check.green for check in checks):
        with lane.write() as tx:
            tx.greens.add(GreenRecord(id=id, checks=checks))
    return checks


async def discard_test_merge(home: Home, git: Git, run: str) -> None:
    """Nobody works there, so there is nothing to lose."""
    await OwnWorktree(git, _scratch(home, run)).discard()


def _without(installs: Mapping[str, str], checks: Sequence[Check]) -> tuple[Check, ...]:
    """An install is no check, unless it fails."""
    return tuple(check for check in checks if check.name not in installs or not check.green)


def _keep_red(call: Call, checks: Sequence[Check]) -> None:
    if isinstance(call, Lane):
        with call.write() as tx:
            tx.works.update(call.run.work, red=tuple(check for check in checks if not check.green))


def _scratch(home: Home, run: str) -> Path:
    return home.directory("test-merges") / run


async def _run(
    call: Call, purpose: str, stages: Sequence[Mapping[str, str]], cwd: Path, head: str
) -> tuple[Check, ...]:
    """A stage runs only if those before it are green."""
    checks: list[Check] = []
    async with _command_slot(call):
        for number, commands in enumerate(stages):
            ran = {name: await _check(call, purpose, name, line, cwd, head) for name, line in commands.items()}
            red = [check for check in ran.values() if not check.green]
            again = commands_to_rerun(call, f"{purpose}/{number}", head, red)
            for check in (check for check in red if check.name in again):
                ran[check.name] = await _check(call, f"{purpose}/again", check.name, commands[check.name], cwd, head)
            checks += ran.values()
            if not all(check.green for check in checks):
                break
    return tuple(checks)


async def _check(call: Call, purpose: str, name: str, line: str, cwd: Path, head: str) -> Check:
    limit, argv = call.config.lanes.command_timeout, ["sh", "-c", f"exec 2>&1\n{line}"]
    child, ended = await command(
        call, f"{purpose}/{short_hash(name + line)}", argv, cwd, idempotent=True, timeout=limit
    )
    check = check_of(
        name, line, ended.code, ended.seconds, child.stdout() + child.stderr(), limit if ended.timed_out else None
    )
    return check if check.green else check.model_copy(update={"commit": head})


@asynccontextmanager
async def _command_slot(call: Call) -> AsyncGenerator[None]:
    """A slot stays taken when the engine stops, since the command goes on."""
    holder = f"{call.run.id}/{call.key}"
    with call.read() as tx:
        reason = tx.runs.get(call.run.id).reason
    async for _ in call.services.journal.changes(1):
        with call.write() as tx:
            group = f"commands:{call.run.project}" + f"@{tx.here}" * bool(tx.here)
            taken = leases.take_one_of(tx, group, call.config.lanes.max_commands, holder)
            tx.runs.update(
                call.run.id, reason=reason if taken else "waits for its turn to run commands (lanes.max_commands)"
            )
        if taken:
            break
        call.heed(in_flight=True)

    def free() -> None:
        with call.write() as tx:
            leases.release(tx, holder)

    try:
        yield
    except Exception:
        free()
        raise
    free()
