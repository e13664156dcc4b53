"""Proves that a lane could work: the install, the checks and the commit hooks, in a fresh worktree of the base branch.

`start` has the engine do it, and `doctor --deep` does it in its own process.
"""

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...adapters.git.hooks import find_hooks
from ...adapters.git.runner import Git
from ...adapters.git.trial_commit import RefusedCommit, TrialCommit, trial_commit
from ...adapters.git.worktrees import OwnWorktree
from ...adapters.project.manifests import files_in, tree_in
from ...adapters.sandbox.confinement import Confinement
from ...core.checks.blame import machine_fault, may_be_flaky, missing_program
from ...core.checks.commands import for_a_lane, own_checks
from ...core.checks.proof import Circumstances, is_empty_project, verdict
from ...core.checks.result import Check, check_of
from ...core.config.model import Config
from ...core.forge.commit_messages import subject_of, usual_wordings
from ...core.forge.house_rules import branch_name
from ...core.scheduling.writes import outside
from ...core.setup.findings import Finding, error, ok
from ...core.text import one_line
from .acceptance import Stages
from .machine_faults import untranslated

_MAX_LACKING = 2000


@dataclass(frozen=True)
class Premises:
    """What is to be proved."""

    base: str
    tip: str
    writes: Sequence[str] = ()
    """Only the packages and checks that these paths reach are tried. Empty for all."""
    facts: Mapping[str, Any] | None = None
    """Of a piece of work, for its commit message."""
    hosted: bool = False
    may_be_red: bool = False
    is_a_start: bool = False
    """Then a package that fails stops nothing if the work may not touch it, and another has passed."""


@dataclass(frozen=True)
class Workshop:
    """Where and how the commands run."""

    worktree: OwnWorktree
    run: Callable[[str, str, int], Awaitable[Check]]
    """Takes a command's name, its line, and the number of the try. The second may have the dev server running."""
    begin: Callable[[str], None]
    """Is told of each stage."""
    report: Callable[[Finding], None]
    confinement: Confinement | None


async def stages_to_prove(git: Git, config: Config, premises: Premises) -> Stages:
    files = sorted(await files_in(git, tip := premises.tip))
    reached = sorted(set(files) - set(outside(files, premises.writes)))
    # That command is for the files that a change touches, and old ones need not pass it.
    config = config.model_copy(update={"check": config.check.model_copy(update={"lint_files": None})})
    installs, checks = for_a_lane(config, await tree_in(git, tip, tip, config.check.packages.exclude), reached)
    return Stages(config.commands.named("install") | installs, checks, {})


async def prove(workshop: Workshop, config: Config, premises: Premises, stages: Stages) -> None:
    """The worktree is furnished already. Nothing is tried after an install that has failed."""
    worktree = workshop.worktree
    is_empty = is_empty_project(await files_in(worktree.checkout, premises.tip))
    around = Circumstances(premises.base, is_empty, premises.may_be_red)
    commands, has_passed = stages.installs | stages.checks, False
    certain = config.commands.install_and_checks | own_checks(config.check, [])
    for name, line in commands.items():
        workshop.begin(f"{name}: {line}")
        check = await workshop.run(name, line, 1)
        may_pass = name in stages.checks and not (check.green or is_empty or machine_fault(check))
        if may_pass and may_be_flaky(check) and (await workshop.run(name, line, 2)).green:
            how = "once the dev server runs" if config.commands.dev else "at the second try, so it may be flaky"
            workshop.report(ok(name, f"it passes in a fresh worktree of {premises.base} {how}"))
            has_passed = True
            continue
        found = await _verdict(workshop, check, around)
        has_passed |= check.green and name in stages.checks
        is_aside = premises.is_a_start and not premises.writes and name not in certain
        if found.level != "ok" and is_aside and (has_passed or name != [*commands][-1]):
            found = ok(name, f"{found.text}. Work that reaches it will park: {found.fix}")
        workshop.report(found)
        if name in stages.installs and found.level != "ok":
            return
    await _try_hooks(workshop, config, premises, around)


async def _verdict(workshop: Workshop, check: Check, around: Circumstances) -> Finding:
    if check.green:
        return verdict(check, around)
    worktree, others = workshop.worktree, ("ls-files", "-z", "--others", "--exclude-standard", "--directory")
    owners = [*await worktree.checkout.names(*others, "--ignored"), *await worktree.checkout.names(*others)]
    lacking = [path for path in dict.fromkeys(owners[:_MAX_LACKING]) if not os.path.lexists(worktree.path / path)]
    obstacles = workshop.confinement.obstacles_in(check.output) if workshop.confinement else []
    return verdict(untranslated(check, worktree.checkout.env), replace(around, lacking=lacking, obstacles=obstacles))


async def _try_hooks(workshop: Workshop, config: Config, premises: Premises, around: Circumstances) -> None:
    worktree, facts = workshop.worktree, premises.facts
    if not (hooks := await find_hooks(worktree.checkout, worktree.path)):
        return
    workshop.begin("the commit hooks")
    branch = branch_name(config.lanes.branch, facts) if facts else "laneherd/trial"
    async with trial_commit(worktree, hooks, branch, await _parent(worktree, premises)) as trial:
        if refused := await refusal_of_pre_commit(trial):
            check = hook_check("pre-commit", refused)
            # No plan is needed to install a hook's program.
            around = replace(around, is_empty=around.is_empty and not missing_program(check))
            workshop.report(await _verdict(workshop, check, around))
        elif (hooks / "pre-commit").exists():
            workshop.report(ok("pre-commit", "the hook lets a small change pass"))
        if facts:
            workshop.report(await _try_wordings(trial, usual_wordings(config, facts, premises.hosted), config))


async def refusal_of_pre_commit(trial: TrialCommit) -> RefusedCommit | None:
    """Many hooks mend what they find, and fail to say so."""
    return await trial.pre_commit() and await trial.pre_commit()


def hook_check(name: str, refused: RefusedCommit) -> Check:
    """Git does not pass on a hook's exit code, and its script may name any program."""
    check = check_of(name, f"git hook run {name}", 127, 0, refused.output, None)
    return check if missing_program(check) else check.model_copy(update={"exit_code": 1})


async def _parent(worktree: OwnWorktree, premises: Premises) -> str:
    """One from which the tip takes a line out of a document, since no hook expects a commit that changes nothing."""
    git, tip = worktree.checkout, premises.tip
    files = await files_in(git, tip)
    plan = premises.facts["work"]["plan"] if premises.facts else ""
    if not (path := next((each for each in (plan, "README.md") if each in files), None)):
        return tip
    blob = await git.store((await git.file(tip, path) or b"") + b"\nA trial.\n")
    return await git.commit_tree(await git.tree_with(tip, {path: blob}), [tip], "A trial of the hooks")


async def _try_wordings(trial: TrialCommit, wordings: Sequence[str], config: Config) -> Finding:
    refusals = list[RefusedCommit]()
    for text in wordings:
        if not isinstance(message := await trial.message(text), RefusedCommit):
            return ok("commit-msg", f'the hooks accept "{one_line(subject_of(message), 100)}"')
        refusals.append(message)
    key = "pull_request.title" if config.merge.title and config.pull_request.title else "lanes.commit"
    text = f'the hook refuses "{one_line(subject_of(wordings[0]), 100)}": {one_line(refusals[0].output, 300)}'
    fix = f'set {key} in .laneherd/config.yaml to what it accepts, such as "ABC-1 ${{{{ work.message }}}}"'
    return error("commit-msg", text, fix).model_copy(update={"output": refusals[0].output})
