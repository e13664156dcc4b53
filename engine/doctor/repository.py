"""The repository: its commands, and with `--deep` the proof that `start` makes."""

import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from ...adapters.git.worktrees import OwnWorktree
from ...adapters.process.isolation import environment_in, require_own_code
from ...adapters.process.trial_run import try_program
from ...adapters.project.checkout import Checkout
from ...adapters.project.commands import missing_programs
from ...adapters.system.ports import unused_port
from ...core.checks.blame import not_installed
from ...core.checks.packages import KINDS
from ...core.checks.proof import how_it_failed
from ...core.checks.result import Check, check_of
from ...core.checks.work_rules import commit_message
from ...core.config.model import Config
from ...core.errors import Refusal
from ...core.forge.house_rules import facts_of
from ...core.scheduling.work import Work
from ...core.setup.findings import Finding, error, ok, warning
from ...core.text import one_line
from ..lanes.proof import Premises, Workshop, prove, stages_to_prove
from ..setup.detection import packages_in
from .lane_setting import lane_setting, missing_secret


async def commands(checkout: Checkout, config: Config) -> Finding:
    try:
        require_own_code(checkout.root, checkout.env, config.commands.install)
    except Refusal as refusal:
        return Finding.refused("commands", refusal, "error")
    if missing := missing_programs(checkout, config):
        name, fault = next((name, not_installed(program)) for name, program in missing.items())
        # The install may bring the others.
        level = error if name == "install" or (name in KINDS and not config.commands.install) else warning
        return level("commands", f"commands.{name} cannot run: {fault.cause}", fault.fix)
    if checks := config.commands.checks:
        return ok("commands", "; ".join(f"{name}: {line}" for name, line in checks.items()))
    if config.check.checks:
        return ok("commands", "those under check in the config")
    if checked := [each.directory for each in await packages_in(checkout, config) if each.commands.keys() & KINDS]:
        return ok("commands", f"those of the packages {one_line(', '.join(checked), 100)}")
    text = "no test, lint or typecheck command is set or detected, so nothing here checks an agent's work"
    return warning("commands", text, "laneherd init guesses one; else set commands.test")


async def rehearsal(checkout: Checkout, config: Config, base: str, stage: Callable[[str], None]) -> list[Finding]:
    """In a worktree that is made and furnished as a lane's is."""
    if missing := missing_secret(checkout, config):
        return [warning("install", f"no command was tried, since lanes.env needs {missing}", f"export {missing}")]
    scratch, found = Path(mkdtemp(prefix="laneherd-doctor-")), list[Finding]()
    lane = lane_setting(checkout, config, path := scratch.resolve() / scratch.name)
    env, confinement = lane.inherited | {"LANEHERD_PORT": str(unused_port())} | lane.own, lane.confinement
    worktree = OwnWorktree(checkout.git, path, lambda: confinement)
    limit = config.lanes.command_timeout

    async def run(name: str, line: str, number: int = 1) -> Check:
        argv, its = ["sh", "-c", f"exec 2>&1\n{line}"], environment_in(path, checkout.root, env, lane.own)
        tried = await try_program(argv, path, its, limit, lane.masked, confinement and confinement.around)
        return check_of(name, line, tried.code, tried.seconds, tried.output, limit if tried.timed_out else None)

    def begin(what: str) -> None:
        stage(f"In a fresh worktree: {what}")

    premises = Premises(base, await checkout.git.tip(base), facts=_sample_facts(base))
    try:
        await worktree.create(premises.tip)
        await worktree.furnish(config.lanes.copied)
        stages = await stages_to_prove(checkout.git, config, premises)
        await prove(Workshop(worktree, run, begin, found.append, confinement), config, premises, stages)
        if (line := config.commands.teardown) and not (check := await run("teardown", line)).green:
            text = f"in a fresh worktree of {base}, it {how_it_failed(check)}"
            found.append(warning("teardown", text, "correct commands.teardown"))
    except Refusal as refusal:
        found.append(error("worktree", one_line(refusal.cause, 600), refusal.next))
    finally:
        await worktree.discard()
        shutil.rmtree(scratch, ignore_errors=True)
    return found


def _sample_facts(base: str) -> dict[str, Any]:
    work = Work(key="", lane="plan", title="P1 First phase", plan="PLAN.md", phases=("1",))
    return facts_of(work, None, "plan", base, commit_message(work, "Plan", ["First task"]))
